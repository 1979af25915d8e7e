// Traffic under the slider, histograms, and the marginals.

function drawAxis(pen, left, right, top, bottom, most) {
  pen.strokeStyle = ink("rule");
  for (const value of new Set([0, roundDown(Math.max(most, 1))])) {
    const y = Math.round(bottom - ((bottom - top) * value) / Math.max(most, 1)) + 0.5;
    line(pen, left, y, right, y);
    write(pen, figure(value), left - 6, y, "right");
  }
}

function showTraffic() {
  const canvas = byId("traffic");
  const { traffic } = timeline;
  const perRound = (name, frame) => traffic[name][frame] / traffic.rounds[frame];
  const most = extent(traffic.sent.map((_, frame) => perRound("sent", frame)))[1];
  const [left, rightMargin] = [76, 140]; // the ends of the slider above
  const step = () => (canvas.clientWidth - left - rightMargin) / Math.max(lastFrame, 1);
  const frameAt = (x) => clamp(Math.round((x - left) / step()), 0, lastFrame);

  function describe(frame) {
    if (!traffic.rounds[frame]) return "";
    const first = frame ? roundOf(frame - 1) + 1 : 0;
    const last = first + traffic.rounds[frame] - 1;
    const when = first === last ? `round ${first}` : `rounds ${first} to ${last}`;
    const [sent, lost, bytes] = ["sent", "lost", "bytes"].map((name) => figure(traffic[name][frame]));
    return `${when}: ${sent} sent, ${lost} lost, ${bytes} bytes`;
  }

  function draw() {
    const { pen, width, height } = surface(canvas);
    const [top, bottom, spacing] = [8, height - 18, step()];
    const thickness = clamp(spacing * (spacing > 4 ? 0.8 : 1.1), 1, 26);
    const tall = (count) => Math.min(1, count / Math.max(most, 1)) * (bottom - top);
    drawAxis(pen, left - 14, width - rightMargin + 14, top, bottom, most);
    const colours = ["sent", "lost", "unheard"].map(ink);
    traffic.sent.forEach((_, frame) => {
      const [sent, lost, unheard] = ["sent", "lost", "unheard"].map((name) => perRound(name, frame));
      for (const [colour, count] of [[0, sent], [2, lost + unheard], [1, lost]]) {
        pen.fillStyle = colours[colour];
        pen.fillRect(left + frame * spacing - thickness / 2, bottom, thickness, -tall(count));
      }
    });
    const tick = Math.max(1, roundDown(timeline.last / 6));
    for (let round = 0; round <= timeline.last; round += tick) {
      write(pen, figure(round), left + (round / timeline.stride) * spacing, height - 7, "center");
    }
    pen.fillStyle = ink("ink");
    pen.fillRect(left + state.frame * spacing - 0.75, 0, 1.5, bottom + 3);
    byId("readout").textContent = describe(state.frame);
  }

  canvas.onclick = (event) => update({ frame: frameAt(event.offsetX) });
  explainOnHover(canvas, (x) => describe(frameAt(x)));
  views.push(draw);
}

// A card of its own. `choice` is the change of state that shows these values on the network.
function showHistogram(title, noun, values, format, choice) {
  const numbers = values.filter((value) => typeof value === "number");
  const [low, high] = extent(numbers);
  const counts = new Array(high > low ? 24 : 1).fill(0);
  const width = (high - low) / counts.length;
  for (const value of numbers) counts[Math.min(counts.length - 1, Math.floor((value - low) / (width || 1)))]++;
  const mean = numbers.reduce((sum, value) => sum + value, 0) / numbers.length;
  const canvas = element("canvas", { className: "histogram", ariaLabel: title, role: "img" });
  const caption = element("p", { className: "muted" }, `Number of ${noun}. The mean is ${format(mean)}.`);
  byId("cards").prepend(element("section", {}, element("h2", {}, title), caption, canvas));
  const left = 44;
  const step = () => (canvas.clientWidth - left) / counts.length;

  views.push(() => {
    const { pen, width: right, height } = surface(canvas);
    const [top, bottom, most] = [8, height - 20, Math.max(...counts)];
    drawAxis(pen, left, right, top, bottom, most);
    pen.fillStyle = ink("sent");
    counts.forEach((count, i) => pen.fillRect(left + i * step(), bottom, step() - 1, ((top - bottom) * count) / most));
    write(pen, format(low), left, height - 8);
    write(pen, format(high), right, height - 8, "right");
  });
  explainOnHover(canvas, (x) => {
    const i = Math.floor((x - left) / step());
    return i in counts && `${format(low + i * width)} to ${format(low + (i + 1) * width)}: ${counts[i]} ${noun}`;
  });
  canvas.onclick = () => update(choice);
}

function showMarginals() {
  const canvas = byId("marginals");
  const { width: q, chances } = marginals;
  const [left, rowHeight] = [44, clamp(Math.floor(300 / q), 5, 30)];
  const most = extent(chances)[1];
  const columns = Math.min(n, 2000); // beyond that, a column is the mean of several vertices
  const picture = element("canvas", { width: columns, height: q });
  const pixels = new ImageData(columns, q);
  for (let column = 0; column < columns; column++) {
    const [first, end] = [column, column + 1].map((c) => Math.floor((c * n) / columns));
    for (let value = 0; value < q; value++) {
      let sum = 0;
      for (let v = first; v < end; v++) sum += chances[v * q + value];
      pixels.data.set([...blend(BLUES, sum / (end - first) / (most || 1)), 255], 4 * (value * columns + column));
    }
  }
  picture.getContext("2d").putImageData(pixels, 0, 0);
  canvas.style.height = `${q * rowHeight + 20}px`;
  byId("marginals-legend").append(...gradient(BLUES, [0, most]).legend());
  const step = () => (canvas.clientWidth - left) / n;
  const vertexAt = (x) => clamp(Math.floor((x - left) / step()), 0, n - 1);

  views.push(() => {
    const { pen, width, height } = surface(canvas);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(picture, left, 0, width - left, q * rowHeight);
    for (let value = 0; value < q; value += Math.ceil(16 / rowHeight)) {
      write(pen, value, left - 6, Math.max(6, (value + 0.5) * rowHeight), "right");
    }
    for (let v = 0; left + v * step() < width - 60; v += Math.ceil(70 / step())) {
      write(pen, shorten(labels[v], 10), left + (v + 0.5) * step(), height - 9, "center");
    }
    if (state.selected !== null) pen.strokeRect(left + state.selected * step(), 0.5, step(), q * rowHeight);
  });
  explainOnHover(canvas, (x, y) => {
    const [v, value] = [vertexAt(x), Math.floor(y / rowHeight)];
    return value < q && `vertex ${labels[v]}\nP(value = ${value}) = ${chances[v * q + value]}`;
  });
  canvas.onclick = (event) => update({ selected: vertexAt(event.offsetX) });
}
