// Preloaded with `node --import`, so that other people's test servers listen on this machine only.
import { Server } from 'node:net';

// Handing `listen` a host would make it asynchronous, and they read their port straight after it.
const bind = Server.prototype._listen2;
if (!bind) throw new Error('This Node has no net.Server#_listen2, so servers cannot be kept on loopback.');

Server.prototype._listen2 = function (_address, port, _addressType, ...rest) {
  // A parent that asked for any free port learns which it was.
  this.once('listening', () => process.send?.(this.address().port));
  return bind.call(this, '127.0.0.1', port, 4, ...rest);
};
