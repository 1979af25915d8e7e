// Colour scales and their legends. Red is kept for losses.

const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const RATES = [[253, 205, 120], [226, 125, 96], [150, 70, 140], [45, 40, 110]];
const BLUES = [[247, 251, 255], [158, 202, 225], [49, 130, 189], [8, 48, 107]];
const CATEGORIES = ["#4477aa", "#f0a030", "#2a9d6a", "#aa4499", "#66ccee", "#8c6239", "#c8c83c", "#332288", "#f4a6c0", "#5f6b7a"];
const MOST_KEYS = 12;

function blend(stops, share) {
  const place = clamp(share, 0, 1) * (stops.length - 1);
  const i = Math.min(Math.floor(place), stops.length - 2);
  return stops[i].map((part, k) => Math.round(part + (stops[i + 1][k] - part) * (place - i)));
}

function gradient(stops, [low, high], format = (value) => figure(value, 4)) {
  const shades = range(64).map((i) => `rgb(${blend(stops, i / 63)})`);
  const blank = ink("blank");
  // Halved, since the difference of two floats may overflow.
  const share = (value) => (high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
  const colour = (value) => (typeof value === "number" ? shades[Math.round(63 * share(value))] : blank);
  const legend = () => {
    if (low === high) return [key(colour(low), format(low))];
    const ramp = element("div", { className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${shades})`;
    const ends = [low, high].map((end) => element("span", {}, format(end)));
    return [ramp, element("div", { className: "ends" }, ...ends)];
  };
  return { colour, legend };
}

function key(colour, text) {
  const swatch = element("i", { className: "swatch" });
  swatch.style.background = colour;
  return element("span", {}, swatch, text);
}

function categoryColour(rank) {
  return CATEGORIES[rank] ?? `hsl(${25 + ((rank * 117.3) % 307)} ${45 + (rank % 2) * 25}% ${38 + (rank % 3) * 16}%)`;
}

// The colour of each of a layer's values.
function paletteOf(layer) {
  layer.palettes ??= new Map();
  if (!layer.palettes.has(layer.ordered)) {
    const { values } = layer;
    let colours = [];
    if (layer.ordered) {
      layer.scale = gradient(VIRIDIS, extent(values));
      colours = values.map(layer.scale.colour);
    } else {
      const isText = (code) => typeof values[code] === "string";
      const order = (a, b) => isText(a) - isText(b) || (values[a] < values[b] ? -1 : 1);
      range(values.length).sort(order).forEach((code, rank) => (colours[code] = categoryColour(rank)));
    }
    layer.palettes.set(layer.ordered, colours);
  }
  return layer.palettes.get(layer.ordered);
}

function legendOf(layer) {
  const colours = paletteOf(layer);
  const counts = new Map();
  for (const code of codesOf(layer)) {
    if (!layer.ordered || typeof layer.values[code] !== "number") counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  const commonest = [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
  const keys = commonest.slice(0, MOST_KEYS).sort((a, b) => a[0] - b[0]).map(([code, count]) => {
    const name = code < 0 ? "no value" : shorten(figure(layer.values[code]), 32);
    return key(colours[code] ?? ink("blank"), `${name} (×${figure(count)})`);
  });
  if (counts.size > MOST_KEYS) keys.push(element("span", {}, `and ${figure(counts.size - MOST_KEYS)} more`));
  return [...(layer.ordered ? layer.scale.legend() : []), ...keys];
}

// In whole tenths, so that noise between equal rates does not fill the scale.
function edgeScale(layer) {
  if (!layer.scale) {
    const [low, high] = extent(layer.rates);
    layer.scale = gradient(RATES, [Math.floor(10 * low) / 10, Math.ceil(10 * high) / 10], percent);
  }
  return layer.scale;
}
