#!/usr/bin/env node
// Runs the bundle with the bytecode that the build saved, since compiling it is most of our start-up.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');
const { crc32 } = require('node:zlib');

const bundle = join(__dirname, 'main.js');
const bytecodeFile = join(__dirname, `main-${process.version}-${process.platform}-${process.arch}.v8`);
const source = readFileSync(bundle, 'latin1');

// V8 compares only the length of the source, and crashes on damaged bytecode. So the file starts with
// a checksum of both.
const checksumOf = (bytecode) => crc32(bytecode, crc32(source));

/** Without it, as on another Node or platform, the bundle is compiled as usual. */
function intactBytecode() {
  try {
    const saved = readFileSync(bytecodeFile);
    const bytecode = saved.subarray(4);
    return saved.readUInt32LE() === checksumOf(bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

const script = new Script(source, { filename: bundle, cachedData: intactBytecode() });
script.runInThisContext()(require, bundle, __dirname);

module.exports = { script, bytecodeFile, checksumOf };
