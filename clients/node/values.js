// A caller's values, to and from messages. Protobuf would turn a wrong value into a right-looking one, such as
// "" into 0, so each is checked first.
import { inspect } from "node:util";

export function number(value, name) {
  if (!Number.isFinite(value)) throw mistake(name, "a finite number", value);
  return value;
}

export function wholeNumber(value, name, bits = 32) {
  const isWhole = typeof value === "bigint" || Number.isSafeInteger(value);
  if (!isWhole || value < 0 || value >= 2 ** bits) throw mistake(name, `a whole number from 0 to 2^${bits} - 1`, value);
  return String(value);
}

export function truth(value, name) {
  if (typeof value !== "boolean") throw mistake(name, "true or false", value);
  return value;
}

export function text(value, name) {
  if (typeof value !== "string" || !value) throw mistake(name, "some text", value);
  return value;
}

/** Checks a value that may be left out. */
export function optional(check, value, ...details) {
  return value === undefined || value === null ? undefined : check(value, ...details);
}

/** The last argument of a call, unless it has a setting that the call would ignore. */
export function settings(given, known) {
  if (typeof given !== "object" || given === null) throw mistake("the last argument", "an object", given);
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown) throw new TypeError(`${unknown}: there is no such setting; there are ${known.join(", ")}`);
  return given;
}

/** The fields of a `ChooseRequest` that hold its options. */
export function offer(options) {
  if (!Array.isArray(options) || !options.length) throw mistake("options", "an array of one or more", options);
  const each = Array.from(options, option);
  if (each.every(({ attributes }) => attributes)) return { attributes: each.map(({ attributes }) => attributes) };
  if (each.some(({ attributes }) => attributes)) {
    throw new TypeError("options: give labels or objects of attributes, but not some of each");
  }
  const labels = each.map(({ label }) => label);
  if (new Set(labels).size < new Set(options).size) throw new TypeError("options: two of them have the same label");
  return { options: labels, literal: each.map(({ literal }) => literal) };
}

/** An `Option` message. */
export function option(given) {
  if (typeof given === "object" && given !== null) return { attributes: struct(given) };
  if (!["string", "number", "boolean", "bigint"].includes(typeof given)) {
    throw mistake("option", "a label or an object of attributes", given);
  }
  return { label: String(given), literal: typeof given !== "string" };
}

/** The option in a `ChooseResponse`, as nearly as its label or attributes tell. */
export function chosen({ choice, literal, attributes }) {
  if (attributes) return plain(attributes);
  try {
    return literal ? JSON.parse(choice) : choice;
  } catch {
    return choice; // Python's spelling of something, such as a tuple
  }
}

/** An observation is an object of named values, or else a value or an array without a name. */
export function observation(given) {
  return struct(typeof given === "object" && !isList(given) ? given : { observation: [given] });
}

export function struct(object) {
  if (!object || typeof object !== "object" || object instanceof Date) throw mistake("value", "a plain object", object);
  const entries = object instanceof Map ? [...object] : Object.entries(object);
  const given = entries.filter(([, item]) => item !== undefined);
  return { fields: Object.fromEntries(given.map(([name, item]) => [name, value(item, name)])) };
}

/** A `Struct` of numbers and text, as an object. */
export function plain({ fields }, prefix = "") {
  const entries = Object.entries(fields).map(([name, item]) => [prefix + name, item.stringValue ?? item.numberValue]);
  return Object.fromEntries(entries);
}

function value(item, name) {
  if (item === null) return { nullValue: 0 };
  if (isList(item)) return { listValue: { values: Array.from(item, (each) => value(each, name)) } };
  if (typeof item === "object") return { structValue: struct(item) };
  if (typeof item === "string") return { stringValue: item };
  return typeof item === "boolean" ? { boolValue: item } : { numberValue: number(item, name) };
}

function isList(item) {
  return Array.isArray(item) || ArrayBuffer.isView(item);
}

function mistake(name, wanted, given) {
  return new TypeError(`${name}: must be ${wanted}, not ${inspect(given, { maxStringLength: 40 })}`);
}
