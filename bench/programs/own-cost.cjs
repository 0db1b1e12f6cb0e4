// Preloaded into a client with --expose-gc. It notes the client's CPU time as each answer is printed,
// and how large its heap is, less garbage, at the answer that LAST_ANSWER names.
const { writeFileSync } = require('node:fs');

const cpuMs = [];
const write = process.stdout.write;
process.stdout.write = function (chunk, ...rest) {
  if (/Answer \d+\./.test(String(chunk))) {
    const { user, system } = process.cpuUsage();
    if (cpuMs.push((user + system) / 1000) === Number(process.env.LAST_ANSWER)) {
      gc();
      writeFileSync(
        process.env.COST_FILE,
        JSON.stringify({ cpuMs, heapBytes: process.memoryUsage().heapUsed }),
      );
    }
  }
  return write.call(this, chunk, ...rest);
};
