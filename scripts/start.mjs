// `npm start`: the built command, with the demo unless it is given something else.
import './prepare.mjs';

// npm runs scripts in the package's root, but a server's path is meant from where it was typed.
process.chdir(process.env.INIT_CWD ?? '.');
process.env.PWD = process.cwd();
if (process.argv.length === 2) process.argv.push('--demo');
await import('../dist/cli/bin.js');
