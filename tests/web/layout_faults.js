// Lists what overlaps, leaves its panel or the screen, has its text cut short, or is too
// small for a finger.
async () => {
  for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
  const parts = `.tile:not(#fan *), .backs i, button, select, .choices label, input[type=number], #dealt input,
    .avatar, .name, .score, .detail > *, #facts span, #status p, #status h2, #advice h2, #advice p`;
  const scrolledAway = (element) => {
    const list = element.closest("#advice ol");
    const long = list && (list.scrollWidth > list.clientWidth || list.scrollHeight > list.clientHeight);
    return long && getComputedStyle(list).overflowX === "auto";
  };
  const shown = [...document.querySelectorAll(parts)]
    .filter((element) => element.checkVisibility() && !scrolledAway(element))
    .map((element) => [element, element.getBoundingClientRect()]);
  const name = (element) => element.id || element.dataset.tile || element.className;
  const faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  const table = !document.getElementById("table").hidden;
  const felt = document.getElementById("felt");
  const least = felt.offsetHeight === parseInt(felt.style.getPropertyValue("--legible"));
  if (table && !least && document.documentElement.scrollHeight > innerHeight) faults.push("the table scrolls");
  shown.forEach(([element, a], index) => {
    const room = element.closest(".seat, section, header, form, ul, #notice").getBoundingClientRect();
    const out = Math.max(room.left - a.left, a.right - room.right, room.top - a.top, a.bottom - room.bottom);
    if (out > 1) faults.push(`${name(element)} leaves its panel`);
    const control = element.matches("button:not(.tile, .end), select, input, .choices label");
    const roomyHand = element.matches("#hand:not(:has(:nth-child(8))) .playable");
    if ((control || roomyHand) && Math.min(a.width, a.height) < 43.5) faults.push(`${name(element)} is too small`);
    if (innerHeight >= 560 && element.matches("#line .tile") && Math.min(a.width, a.height) < 13) faults.push(`${name(element)} is illegible`);
    if (table && (a.top + scrollY < -1 || a.bottom > innerHeight + 1)) faults.push(`${name(element)} is off screen`);
    if (element.textContent && element.scrollWidth > element.clientWidth + 1 && !element.matches(".end")) {
      faults.push(`${name(element)} is cut short`);
    }
    for (const [other, b] of shown.slice(index + 1)) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      const inside = element.contains(other) || element.matches("#dealt input");
      if (across > 1 && down > 1 && !inside) faults.push(`${name(element)} overlaps ${name(other)}`);
    }
  });
  return faults;
}
