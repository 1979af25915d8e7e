// Elements, numbers and canvases. Users' text enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rootStyle = getComputedStyle(document.documentElement);
const ink = (name) => rootStyle.getPropertyValue(`--${name}`).trim();
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const range = (count) => Array.from({ length: count }, (_, i) => i);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function figure(value, digits = 6) {
  if (typeof value !== "number") return value;
  if (Number.isInteger(value) && Math.abs(value) < 1e16) {
    return Math.abs(value) < 10000 ? String(value) : value.toLocaleString("en");
  }
  return String(Number(value.toPrecision(digits)));
}

const percent = (rate) => `${figure(100 * rate, 3)}%`;
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// The least and greatest of the numbers among these values.
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (typeof value !== "number") continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 1];
}

// The largest of 1, 2 and 5 times a power of ten that is at most `value`.
function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([5, 2].find((step) => step * power <= value) ?? 1);
}

// A cleared context that draws in CSS pixels, sharply on any screen.
function surface(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const ratio = window.devicePixelRatio;
  canvas.width = Math.max(1, Math.round(width * ratio));
  canvas.height = Math.max(1, Math.round(height * ratio));
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, height };
}

function write(pen, text, x, y, align = "left", colour = ink("muted")) {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function line(pen, x1, y1, x2, y2) {
  pen.beginPath();
  pen.moveTo(x1, y1);
  pen.lineTo(x2, y2);
  pen.stroke();
}

function cross(pen, x, y, size) {
  line(pen, x - size, y - size, x + size, y + size);
  line(pen, x - size, y + size, x + size, y - size);
}

// `describe(x, y)` gives the tooltip for a point of the canvas, or nothing.
function explainOnHover(canvas, describe) {
  const tip = byId("tip");
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    const text = describe(event.offsetX, event.offsetY);
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  });
}

function distanceToSegment(x, y, x1, y1, x2, y2) {
  const [dx, dy] = [x2 - x1, y2 - y1];
  const along = clamp(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x1 + along * dx - x, y1 + along * dy - y);
}
