// Each figure is laid out in the way that lets it be largest, and scaled to the room that is left.
const WIDTH = 1280, HEIGHT = 720, MARGIN = 40, FOOT = 24, GAP = 20;
const LAYOUTS = ["", "beside", "controls-beside", "beside controls-beside"];

function place(slide, figure, layout) {
  for (const name of ["beside", "controls-beside"]) {
    slide.classList.toggle(name, layout.split(" ").includes(name));
  }
  const heading = slide.querySelector(".celltag_heading");
  const lead = slide.querySelector(".celltag_lead");
  const beside = lead && slide.classList.contains("beside");
  const below = (element) => element.offsetTop + element.offsetHeight + GAP;
  const left = beside ? MARGIN + lead.offsetWidth + GAP : MARGIN;
  const top = below(beside || !lead ? heading : lead);
  const width = WIDTH - MARGIN - left, height = HEIGHT - FOOT - top;
  const most = figure.querySelector(".maskbook-chart") ? 1.8 : 1.3;
  const scale = Math.min(most, width / figure.offsetWidth, height / figure.offsetHeight);
  const spare = [width - scale * figure.offsetWidth, height - scale * figure.offsetHeight];
  Object.assign(figure.style, {
    left: `${left + spare[0] / 2}px`,
    top: `${top + Math.min(spare[1] / 2, lead ? 30 : 120)}px`,
    transform: `scale(${scale})`,
  });
  return lead && below(lead) > HEIGHT ? 0 : scale;
}

function fit() {
  const slide = Reveal.getCurrentSlide();
  const figure = slide?.querySelector(".celltag_figure");
  if (!figure) return;
  // A plainer layout wins unless another is clearly better.
  const scores = LAYOUTS.map((layout, k) => place(slide, figure, layout) * 0.95 ** k);
  // Controls must stay where they are while somebody is using them.
  const inUse = slide.dataset.touched !== undefined;
  if (!inUse) slide.dataset.layout = LAYOUTS[scores.indexOf(Math.max(...scores))];
  place(slide, figure, slide.dataset.layout);
}

// Charts and formulas are drawn after the page has loaded.
const observer = new ResizeObserver(() => requestAnimationFrame(fit));
document.querySelectorAll(".celltag_figure, .celltag_lead").forEach((cell) => observer.observe(cell));

// After the mouse has moved a control, the keys go back to turning the slides.
let byPointer = false;
addEventListener("pointerdown", () => (byPointer = true), true);
addEventListener("keydown", () => (byPointer = false), true);
addEventListener("input", () => (Reveal.getCurrentSlide().dataset.touched = ""), true);
addEventListener("change", (event) => byPointer && event.target.blur());

Reveal.on("slidechanged", fit);
Reveal.initialize({
  width: WIDTH,
  height: HEIGHT,
  margin: 0.02,
  maxScale: 4,
  center: false,
  hash: true,
  controlsLayout: "edges",
  transition: "none",
  slideNumber: "c/t",
  scrollActivationWidth: null,
  keyboardCondition: () => !document.activeElement.matches("select"),
  plugins: [RevealNotes],
}).then(fit);
