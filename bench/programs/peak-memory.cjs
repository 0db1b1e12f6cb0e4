// Preloaded into a client, to leave its peak resident memory, in KiB, in a file.
const { readFileSync, writeFileSync } = require('node:fs');

process.on('exit', () => {
  // On Linux, maxRSS starts at that of the parent.
  const peak =
    process.platform === 'linux'
      ? /VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]
      : process.resourceUsage().maxRSS;
  writeFileSync(process.env.PEAK_MEMORY_FILE, String(peak));
});
