// Compiling a review's code takes a sixth of its time, and a CI job never has a warm cache. So the build compiles it.
const { existsSync, readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { basename, dirname, join } = require('node:path');
const { Script } = require('node:vm');

const DIST = join(__dirname, '../dist');
/** Bytecode is only good for the Node that made it. Any other finds no folder, and compiles the source. */
const FOLDER = join(DIST, `bytecode/${process.version}-${process.platform}-${process.arch}`);

/** A chunk as a script. V8 passes over bytecode that was made with other flags. */
function scriptOf(file, cachedData) {
  const source = `(function(exports,require,module,__filename,__dirname){${readFileSync(file, 'utf8')}\n})`;
  return new Script(source, { filename: file, cachedData });
}

function bytecodeFile(file) {
  return join(FOLDER, `${basename(file)}.bin`);
}

/** From here on, `require` takes the bytecode of those chunks that have any. */
function useBytecode() {
  const loadSource = require.extensions['.js'];
  require.extensions['.cjs'] = (module, file) => {
    if (!file.startsWith(DIST) || !existsSync(bytecodeFile(file))) return loadSource(module, file);
    const run = scriptOf(file, readFileSync(bytecodeFile(file))).runInThisContext();
    run.call(module.exports, module.exports, createRequire(file), module, file, dirname(file));
  };
}

module.exports = { bytecodeFile, scriptOf, useBytecode };
