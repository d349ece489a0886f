// Four bytes in five characters: a sixteenth less than base64, which is half a megabyte of the page.
// The digits are "(" to "}" but for "<", so they cannot end the script element that holds them.

const FIRST = 40;
const SKIPPED = "<".charCodeAt(0);

/** The first character tells how many bytes of the last group are padding. */
export function toBase85(bytes: Uint8Array): string {
  const padded = new Uint8Array(Math.ceil(bytes.length / 4) * 4);
  padded.set(bytes);
  const words = new DataView(padded.buffer);
  const codes = new Uint8Array((padded.length / 4) * 5);
  for (let group = 0; group < padded.length / 4; group++) {
    let word = words.getUint32(4 * group);
    for (let place = 4; place >= 0; place--, word = Math.floor(word / 85)) {
      const code = FIRST + (word % 85);
      codes[5 * group + place] = code < SKIPPED ? code : code + 1;
    }
  }
  return String(padded.length - bytes.length) + new TextDecoder().decode(codes);
}

export function fromBase85(text: string): Uint8Array<ArrayBuffer> {
  const words = new DataView(new ArrayBuffer(((text.length - 1) / 5) * 4));
  for (let group = 0; group < words.byteLength / 4; group++) {
    let word = 0;
    for (let place = 1; place <= 5; place++) {
      const code = text.charCodeAt(5 * group + place);
      word = word * 85 + (code < SKIPPED ? code : code - 1) - FIRST;
    }
    words.setUint32(4 * group, word);
  }
  return new Uint8Array(words.buffer, 0, words.byteLength - Number(text[0]));
}
