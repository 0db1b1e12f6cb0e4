// Preloaded into a client, to leave its peak resident memory, in KiB, and its CPU time, in ms, in a file.
const { readFileSync, writeFileSync } = require('node:fs');

process.on('exit', () => {
  // On Linux, maxRSS starts at that of the parent.
  const peak =
    process.platform === 'linux'
      ? /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]
      : process.resourceUsage().maxRSS;
  const { user, system } = process.cpuUsage();
  writeFileSync(process.env.PEAK_MEMORY_FILE, `${peak} ${(user + system) / 1000}`);
});
