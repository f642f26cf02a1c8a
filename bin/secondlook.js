#!/usr/bin/env node
// Kept to syntax that old Node versions can parse, so that they get this advice instead of a syntax error.
const Module = require('node:module');

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(
    `secondlook: Node ${process.versions.node} is too old. Install Node 20.19 or later: https://nodejs.org`,
  );
  process.exit(2);
}

if (Module.enableCompileCache) Module.enableCompileCache();
require('./bytecode.js').useBytecode();
require('../dist/cli.cjs');
