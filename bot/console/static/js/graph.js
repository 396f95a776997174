// A graph that is wider than its frame starts with the current step in view, or else its agent.
for (const frame of document.querySelectorAll(".graph > .scrolls")) {
  const node = frame.querySelector(".current") ?? frame.querySelector(".node");
  const [inner, outer] = [node.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollLeft += inner.left + inner.width / 2 - (outer.left + outer.width / 2);
}
