// Fitting text into a drawing, where the browser does not wrap it.

export const NAME_FONT = "600 14px";
export const LABEL_FONT = "11px";

const pen = document.createElement("canvas").getContext("2d");
const family = getComputedStyle(document.body).fontFamily;

export function widthOf(text, font) {
  pen.font = `${font} ${family}`;
  return Math.ceil(pen.measureText(text).width);
}

/** All of the text, in lines that end after a hyphen, an underscore or a space where they can. */
export function wrapped(text, font, room) {
  const fits = (piece) => widthOf(piece, font) <= room;
  if (fits(text)) return [text];
  const lines = [""];
  for (const piece of text.split(/(?<=[-_ ])/).flatMap((word) => (fits(word) ? word : [...word]))) {
    if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines;
}
