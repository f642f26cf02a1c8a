// Preloaded into the sign-in process, so that a wrong address in a test ends it before anything is sent.
const { Socket } = require('node:net');

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [options] = args.flat();
  if (options.host !== '127.0.0.1') process.exit(97);
  return connect.apply(this, args);
};
