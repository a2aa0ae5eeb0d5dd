"use strict";
// Words reach the page only as textContent, or escaped for Plotly's own small markup.
const maps = JSON.parse(document.getElementById("maps").textContent);
const [plot, chooser, search, statusLine, list] = ["map", "model", "search", "status", "neighbors"]
  .map((id) => document.getElementById(id));
const FONT = { family: "sans-serif", size: 12 };
const LINE = 16; // pixels for a row of labels
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT.size}px ${FONT.family}`;

let map;
let chosen = []; // the word searched for, then its neighbours

const literal = (word) => word.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const folded = (word) => word.normalize("NFC").toLowerCase();
const isDrawn = (row) => row < map.points.length;
const placeOf = (row) => map.points[isDrawn(row) ? row : map.closest[row - map.points.length]];
const colorOf = (row) => (row === chosen[0] ? "#c62828" : chosen.includes(row) ? "#1565b0" : "#555");
const rangeOf = (points, axis, least) => {
  const values = points.map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max((high - low) * 0.06, (least - (high - low)) / 2, 0.01);
  return [low - margin, high + margin];
};

// The labels that fit in view: the chosen words, moved up or down if need be, then the commonest.
function labels([left, right], [bottom, top]) {
  const [width, height] = [plot.clientWidth, plot.clientHeight];
  const taken = [];
  const found = { x: [], y: [], text: [], color: [] };
  for (const row of new Set([...chosen, ...map.points.keys()])) {
    const [x, y] = placeOf(row);
    if (x < left || x > right || y < bottom || y > top) continue;
    const half = ruler.measureText(map.words[row]).width / 2 + 3;
    const across = Math.min(Math.max((width * (x - left)) / (right - left), half), width - half);
    for (let step = 0; step < (chosen.includes(row) ? 40 : 1); step++) {
      const shift = (step % 2 ? -1 : 1) * (11 + LINE * Math.floor(step / 2));
      const up = (height * (y - bottom)) / (top - bottom) + shift;
      const overlaps = (box) => Math.abs(box.across - across) < box.half + half && Math.abs(box.up - up) < LINE;
      if (up < LINE / 2 || up > height - LINE / 2 || taken.some(overlaps)) continue;
      taken.push({ across, up, half });
      found.x.push(left + (across / width) * (right - left));
      found.y.push(bottom + (up / height) * (top - bottom));
      found.text.push(literal(map.words[row]));
      found.color.push(colorOf(row));
      break;
    }
  }
  const { color, ...placed } = found;
  return { ...placed, mode: "text", textfont: { ...FONT, color }, hoverinfo: "skip" };
}

function dots(rows, marker) {
  return {
    x: rows.map((row) => placeOf(row)[0]),
    y: rows.map((row) => placeOf(row)[1]),
    hovertext: rows.map((row) => literal(map.words[row])),
    customdata: rows,
    mode: "markers",
    hoverinfo: "text",
    marker,
  };
}

function draw(xRange, yRange) {
  const marked = [...chosen].reverse(); // the word itself lies on top
  const symbol = marked.map((row) => (isDrawn(row) ? "circle" : "circle-open"));
  const traces = [
    dots([...map.points.keys()], { size: 4, color: "#b8c4d0" }),
    dots(marked, { size: 8, color: marked.map(colorOf), symbol }),
    labels(xRange, yRange),
  ];
  const layout = {
    xaxis: { visible: false, range: [...xRange] },
    yaxis: { visible: false, range: [...yRange] },
    margin: { l: 0, r: 0, t: 0, b: 0 },
    showlegend: false,
    dragmode: "pan",
  };
  const buttons = [["zoomIn2d", "zoomOut2d", "autoScale2d"]];
  const config = { scrollZoom: true, responsive: true, displaylogo: false, modeBarButtons: buttons };
  return Plotly.react(plot, traces, layout, { ...config, doubleClick: "autosize" });
}

function neighborItem(row, percent) {
  const [item, button, score] = ["li", "button", "span"].map((tag) => document.createElement(tag));
  button.textContent = map.words[row];
  button.disabled = row >= map.neighbors.length;
  button.onclick = () => choose(row);
  score.textContent = (percent / 100).toFixed(2);
  item.append(score, button);
  return item;
}

function show() {
  const query = search.value.trim();
  const known = map.words.slice(0, map.neighbors.length);
  const exact = known.indexOf(query);
  const row = exact >= 0 || !query ? exact : known.findIndex((word) => folded(word) === folded(query));
  const count = known.length.toLocaleString("en");
  chosen = row < 0 ? [] : [row, ...map.neighbors[row]];
  list.replaceChildren(...chosen.slice(1).map((near, at) => neighborItem(near, map.percent[row][at])));
  if (row >= 0) statusLine.textContent = `Nearest to ${map.words[row]}`;
  else if (query) statusLine.textContent = `${query} is not among the ${count} commonest words.`;
  else statusLine.textContent = `The ${count} commonest words can be searched for.`;
  const [xRange, yRange] = [0, 1].map((axis) => {
    const whole = rangeOf(map.points, axis, 0);
    return row < 0 ? whole : rangeOf(chosen.map(placeOf), axis, (whole[1] - whole[0]) / 5);
  });
  return draw(xRange, yRange);
}

function choose(row) {
  if (row >= map.neighbors.length) return;
  search.value = map.words[row];
  show();
}

maps.forEach((each) => chooser.add(new Option(each.name)));
chooser.hidden = maps.length < 2;
chooser.onchange = () => {
  map = maps[chooser.selectedIndex];
  return show();
};
search.oninput = show;
chooser.onchange().then(() => {
  plot.on("plotly_click", (event) => choose(event.points[0].customdata));
  plot.on("plotly_relayout", () => draw(plot.layout.xaxis.range, plot.layout.yaxis.range));
});
