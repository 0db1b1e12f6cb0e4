#!/usr/bin/env node
// Runs the bundle with the bytecode that the build saved, since compiling it is most of our start-up.
const { readFileSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');
const { crc32 } = require('node:zlib');

const loaded = new Map();

/** Like `require`, for the bundle and the packages that were split from it. */
function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!loaded.has(name)) {
    const filename = join(__dirname, name);
    const source = readFileSync(filename);
    const bytecodeFile = filename.replace(
      /\.js$/,
      `-${process.version}-${process.platform}-${process.arch}.v8`,
    );
    const sourceChecksum = crc32(source);
    const script = new Script(source.toString('latin1'), {
      filename,
      cachedData: readIntact(bytecodeFile, sourceChecksum),
    });
    const unit = { script, bytecodeFile, sourceChecksum, exports: {} };
    loaded.set(name, unit);
    script.runInThisContext()(unit, unit.exports, load, filename, dirname(filename));
  }
  return loaded.get(name).exports;
}

/**
 * V8 compares only the length of the source, and crashes on damaged bytecode, so the file starts with a
 * checksum of both. Without a good file, as on another Node or platform, the source is compiled as usual.
 */
function readIntact(file, sourceChecksum) {
  try {
    const saved = readFileSync(file);
    const bytecode = saved.subarray(4);
    return saved.readUInt32LE() === crc32(bytecode, sourceChecksum) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

load('./main.js');

module.exports = { loaded };
