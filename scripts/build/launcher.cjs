#!/usr/bin/env node
// Runs the bundle with the bytecode that the build saved, since compiling it is most of our start-up.
// On another Node or platform there is no such file, and the bundle is compiled as usual.
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const bundle = join(__dirname, 'main.js');
const bytecode = join(__dirname, `main-${process.version}-${process.platform}-${process.arch}.v8`);
const script = new Script(readFileSync(bundle, 'latin1'), {
  filename: bundle,
  cachedData: existsSync(bytecode) ? readFileSync(bytecode) : undefined,
});
script.runInThisContext()(require, bundle, __dirname);

module.exports = { script, bytecode };
