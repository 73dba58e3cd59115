// Loaded into a dev server's process. It would show the project's files to any user of the machine, so each connection
// must begin with a password. playbridge sends that for the connections of its own user.
/* global process */
const { Server } = process.getBuiltinModule("node:net");
const { PLAYBRIDGE_SERVER_PORT: port, PLAYBRIDGE_SERVER_PASSWORD: password } = process.env;
const { emit } = Server.prototype;

Server.prototype.emit = function (type, ...args) {
  const [socket] = args;
  if (type !== "connection" || socket.localPort !== Number(port)) return emit.call(this, type, ...args);
  socket.on("error", () => {});
  socket.once("data", (data) => {
    if (String(data) !== password) return socket.destroy();
    emit.call(this, type, socket);
    socket.write("!");
  });
  return true;
};
