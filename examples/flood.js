// Flood-sum as an external program (docs/external.md), for Node.js with no packages:
//
//   vicinal.run("torus:4x4", vicinal.external(["node", "flood.js"]), params={"rounds": 10})
"use strict";

const net = require("node:net");

async function floodSum() {
  const call = connect();
  const { id, params } = await call("hello", { protocol: 1 });
  let x = id;
  for (let round = 0; round < params.rounds; round++) {
    const { inbox } = await call("exchange", { message: x });
    x = inbox.reduce((sum, [, message]) => sum + message, x + 1) % 1000003;
  }
  await call("return", { value: x });
}

// Gives `call(op, fields)`, which sends a request and resolves to its reply.
function connect() {
  const port = Number(process.env.VICINAL_PORT);
  const socket = net.connect({ host: "127.0.0.1", port, noDelay: true });
  socket.write(process.env.VICINAL_SECRET);
  const waiting = [];
  let received = Buffer.alloc(0);
  socket.on("data", (data) => {
    received = Buffer.concat([received, data]);
    while (received.length >= 4 && received.length >= 4 + received.readUInt32BE()) {
      const end = 4 + received.readUInt32BE();
      waiting.shift()(decode(received.subarray(4, end)));
      received = received.subarray(end);
    }
  });
  return (op, fields = {}) => {
    const payload = encode({ op, ...fields });
    socket.write(Buffer.concat([uint32(payload.length), payload]));
    return new Promise((resolve) => waiting.push(resolve));
  };
}

// The rest is msgpack, which the package @msgpack/msgpack can replace.

class Extension {
  constructor(type, data) {
    Object.assign(this, { type, data });
  }
}

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

// Always the widest form of each type, which is valid, if not short.
function encode(value) {
  const sized = (marker, size, parts) => Buffer.concat([Buffer.of(marker), uint32(size), ...parts]);
  if (value === null || value === undefined) return Buffer.of(0xc0);
  if (typeof value === "boolean") return Buffer.of(value ? 0xc3 : 0xc2);
  if (typeof value === "number" || typeof value === "bigint") {
    const bytes = Buffer.alloc(9);
    const whole = typeof value === "bigint" || Number.isSafeInteger(value);
    bytes[0] = !whole ? 0xcb : value < 0 ? 0xd3 : 0xcf;
    if (!whole) bytes.writeDoubleBE(value, 1);
    else if (value < 0) bytes.writeBigInt64BE(BigInt(value), 1);
    else bytes.writeBigUInt64BE(BigInt(value), 1);
    return bytes;
  }
  if (typeof value === "string") return sized(0xdb, Buffer.byteLength(value), [Buffer.from(value)]);
  if (value instanceof Uint8Array) return sized(0xc6, value.length, [value]);
  if (value instanceof Extension) {
    return sized(0xc9, value.data.length, [Buffer.of(value.type), value.data]);
  }
  if (Array.isArray(value)) return sized(0xdd, value.length, value.map(encode));
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return sized(0xdf, entries.length, entries.flat().map(encode));
}

// A map becomes an object if its keys are strings, and otherwise a Map.
function decode(bytes) {
  let at = 0;
  const take = (size) => bytes.subarray(at, (at += size));
  const unsigned = (size) => take(size).readUIntBE(0, size);
  const narrowed = (big) => (Number.isSafeInteger(Number(big)) ? Number(big) : big);
  const array = (size) => Array.from({ length: size }, next);
  const extension = (size) => new Extension(unsigned(1), take(size));
  const map = (size) => {
    const entries = Array.from({ length: size }, () => array(2));
    const plain = entries.every(([key]) => typeof key === "string");
    return plain ? Object.fromEntries(entries) : new Map(entries);
  };

  function next() {
    const marker = unsigned(1);
    const width = (first) => 1 << (marker - first);
    if (marker <= 0x7f) return marker;
    if (marker <= 0x8f) return map(marker & 0x0f);
    if (marker <= 0x9f) return array(marker & 0x0f);
    if (marker <= 0xbf) return take(marker & 0x1f).toString();
    if (marker <= 0xc1) return null;
    if (marker <= 0xc3) return marker === 0xc3;
    if (marker <= 0xc6) return take(unsigned(width(0xc4)));
    if (marker <= 0xc9) return extension(unsigned(width(0xc7)));
    if (marker === 0xca) return take(4).readFloatBE();
    if (marker === 0xcb) return take(8).readDoubleBE();
    if (marker <= 0xce) return unsigned(width(0xcc));
    if (marker === 0xcf) return narrowed(take(8).readBigUInt64BE());
    if (marker <= 0xd2) return take(width(0xd0)).readIntBE(0, width(0xd0));
    if (marker === 0xd3) return narrowed(take(8).readBigInt64BE());
    if (marker <= 0xd8) return extension(width(0xd4));
    if (marker <= 0xdb) return take(unsigned(width(0xd9))).toString();
    if (marker <= 0xdd) return array(unsigned(2 * width(0xdc)));
    if (marker <= 0xdf) return map(unsigned(2 * width(0xde)));
    return marker - 0x100;
  }
  return next();
}

module.exports = { connect, Extension };
if (require.main === module) floodSum();
