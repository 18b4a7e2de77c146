/** Reads the elements of each dtype from little-endian bytes. */
import { figure } from "../core/format.js";

/**
 * @typedef {(view: DataView, at: number) => number} Reader
 * @typedef {object} Dtype
 * @property {number} size in bytes
 * @property {Record<string, Reader>} parts the real numbers that can be drawn of an element; most have one
 * @property {(view: DataView, at: number) => string} text an element, with every digit that it has
 */

/** @type {Reader} */
function float16(view, at) {
  const bits = view.getUint16(at, true);
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const special = fraction ? NaN : Infinity;
  const size =
    exponent === 31 ? special : (fraction + (exponent && 1024)) * 2 ** (Math.max(exponent, 1) - 25);
  return bits >> 15 ? -size : size;
}

const widened = new DataView(new ArrayBuffer(4));

/** @type {Reader} */
function bfloat16(view, at) {
  widened.setUint16(0, view.getUint16(at, true));
  return widened.getFloat32(0);
}

/** The fewest digits that stand for this float32 alone. @param {number} value */
function float32Text(value) {
  const digits = [6, 7, 8].find((count) => Math.fround(Number(value.toPrecision(count))) === value);
  return figure(value, digits ?? 9);
}

/** @param {number} size @param {Reader} value @param {(value: number) => string} text @returns {Dtype} */
function real(size, value, text = String) {
  return { size, parts: { value }, text: (view, at) => text(value(view, at)) };
}

/** @param {(view: DataView, at: number) => bigint} read @returns {Dtype} */
function long(read) {
  return {
    size: 8,
    parts: { value: (view, at) => Number(read(view, at)) },
    text: (view, at) => `${read(view, at)}`,
  };
}

/** @param {Dtype} half @returns {Dtype} */
function complex({ size, parts: { value }, text }) {
  return {
    size: 2 * size,
    parts: {
      magnitude: (view, at) => Math.hypot(value(view, at), value(view, at + size)),
      real: value,
      imaginary: (view, at) => value(view, at + size),
      phase: (view, at) => Math.atan2(value(view, at + size), value(view, at)),
    },
    text: (view, at) => `${text(view, at)} + ${text(view, at + size)}i`.replace("+ -", "- "),
  };
}

const float32 = real(4, (view, at) => view.getFloat32(at, true), float32Text);
const float64 = real(8, (view, at) => view.getFloat64(at, true));

/** @type {Record<string, Dtype>} */
export const DTYPES = {
  bool: real(
    1,
    (view, at) => Math.sign(view.getUint8(at)),
    (value) => String(value > 0),
  ),
  int8: real(1, (view, at) => view.getInt8(at)),
  int16: real(2, (view, at) => view.getInt16(at, true)),
  int32: real(4, (view, at) => view.getInt32(at, true)),
  int64: long((view, at) => view.getBigInt64(at, true)),
  uint8: real(1, (view, at) => view.getUint8(at)),
  uint16: real(2, (view, at) => view.getUint16(at, true)),
  uint32: real(4, (view, at) => view.getUint32(at, true)),
  uint64: long((view, at) => view.getBigUint64(at, true)),
  float16: real(2, float16, (value) => figure(value, 5)),
  bfloat16: real(2, bfloat16, (value) => figure(value, 4)),
  float32,
  float64,
  complex64: complex(float32),
  complex128: complex(float64),
};
