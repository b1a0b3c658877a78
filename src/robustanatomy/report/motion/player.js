// Plays the sheets of frames in step. clip.frames are the frames that the page holds: all, unless the clip is long.
"use strict";
const clip = JSON.parse(document.getElementById("player").dataset.clip);
const [play, slider, clock, slices] = ["play", "frame", "clock", "slice"].map(id => document.getElementById(id));
const panels = [...document.querySelectorAll("#player figure")].map(figure => ({
  canvas: figure.querySelector("canvas"), sheet: figure.querySelector("img"),
}));
const moments = [0];  // ms; frames that the page has left out take no time
for (let at = 1; at < clip.frames.length; at++) {
  const seconds = (clip.times[at] - clip.times[at - 1]) / (clip.frames[at] - clip.frames[at - 1]);
  moments.push(moments[at - 1] + (clip.timed ? 1000 * seconds : clip.intervalMs));
}
let timer = null;

function draw() {
  const position = Number(slider.value), frame = clip.frames[position], slice = slices ? Number(slices.value) : 0;
  const active = clip.events.map(event => event.slice === slice && event.first <= frame && frame <= event.last);
  for (const [number, { canvas, sheet }] of panels.entries()) {
    const tile = clip.tiles[number][slice * clip.frames.length + position], columns = sheet.naturalWidth / clip.pitch[0];
    const left = (tile % columns) * clip.pitch[0], top = Math.floor(tile / columns) * clip.pitch[1];
    canvas.getContext("2d").drawImage(sheet, left, top, ...clip.size, 0, 0, canvas.width, canvas.height);
  }
  clip.events.filter((_, number) => active[number]).forEach(event => ring(panels[0].canvas, event));
  document.querySelectorAll("#events tbody tr").forEach((row, number) => row.classList.toggle("current", active[number]));
  clock.value = `frame ${frame}` + (clip.timed ? `, ${clip.times[position].toFixed(2)} s` : "");
  for (const section of document.querySelectorAll("section")) {
    const choices = [...section.querySelectorAll("[data-of-slice]")];
    const gaps = choices.map(choice => Math.abs(choice.dataset.ofSlice - slice));
    choices.forEach((choice, number) => { choice.hidden = number !== gaps.indexOf(Math.min(...gaps)); });
  }
  for (const cursor of document.querySelectorAll(".cursor")) {
    const { offset, scale } = cursor.ownerSVGElement.dataset;
    cursor.setAttribute("transform", `translate(${Number(offset) + scale * clip.times[position]})`);
  }
}

function ring(canvas, event) {
  const context = canvas.getContext("2d");
  context.beginPath();
  context.arc(event.x * canvas.width, event.y * canvas.height, event.radius * canvas.width, 0, 2 * Math.PI);
  context.strokeStyle = event.colour;
  context.lineWidth = 3;
  context.stroke();
}

function setPlaying(playing) {
  clearInterval(timer);
  // By the clock, so that a clip keeps its true speed however fast or unevenly it was taken.
  const started = performance.now() - moments[Number(slider.value)];
  const advance = () => {
    const now = (performance.now() - started) % (moments.at(-1) + clip.intervalMs);
    const position = moments.findLastIndex(moment => moment <= now);
    if (position !== Number(slider.value)) { slider.value = position; draw(); }
  };
  timer = playing ? setInterval(advance, 10) : null;
  play.textContent = playing ? "Pause" : "Play";
}

function goToNearest(values, wanted) {
  const gaps = values.map(value => Math.abs(value - wanted));
  slider.value = gaps.indexOf(Math.min(...gaps));
  setPlaying(false);
  draw();
}

play.onclick = () => setPlaying(timer === null);
slider.oninput = () => { setPlaying(false); draw(); };
if (slices) slices.oninput = draw;
for (const element of document.querySelectorAll("[data-frame]")) {
  element.onclick = click => {
    click.stopPropagation();
    if (slices) slices.value = element.dataset.slice;
    goToNearest(clip.frames, Number(element.dataset.frame));
    panels[0].canvas.scrollIntoView({ block: "nearest" });
  };
  element.onkeydown = key => { if (key.key === "Enter") element.onclick(key); };  // to return false would block Tab
}
for (const chart of [...document.querySelectorAll(".cursor")].map(cursor => cursor.ownerSVGElement)) {
  chart.onclick = click => {
    const point = new DOMPoint(click.clientX, click.clientY).matrixTransform(chart.getScreenCTM().inverse());
    goToNearest(clip.times, (point.x - chart.dataset.offset) / chart.dataset.scale);
  };
}
window.addEventListener("load", draw);
window.addEventListener("pageshow", () => setTimeout(draw));  // after Back, the browser restores the controls late
