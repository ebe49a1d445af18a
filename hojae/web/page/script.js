// Text reaches the page only as text nodes: nothing here parses HTML.

const LABELS = ["long", "short", "hold"];
const when = (time) => time.slice(0, 16).replace("T", " ");
const percent = (share) => `${Math.round(100 * share)}%`;
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const change = (value) => element("b", value < 0 ? "down" : "up", `${signed(100 * value)}%`);
const notes = (texts) => texts.map((text) => element("small", "", text));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(path, body && post).catch(() => {
    throw new Error("The server does not answer. Is hojae serve still running?");
  });
  if (reply.status === 413) throw new Error("That text is too long.");
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).detail ?? reply.statusText);
  return reply.json();
}

/** With room for so many candles. Whatever opens at `moment` or later is shaded. */
function chart(candles, moment, room = candles.length) {
  if (!candles.length) return "";
  const [width, height] = [240, 72];
  const top = Math.max(...candles.map((candle) => candle.high));
  const bottom = Math.min(...candles.map((candle) => candle.low));
  const step = width / room;
  const y = (price) => 2 + ((height - 4) * (top - price)) / (top - bottom || 1);
  const before = step * candles.filter((candle) => new Date(candle.time) < new Date(moment)).length;
  const drawn = candles.map(({ time, open, high, low, close }, place) => {
    const [x, body] = [step * (place + 0.5), Math.min(0.6 * step, 12)];
    return shape(
      "g",
      { class: close < open ? "down" : "up" },
      shape("title", {}, `${when(time)}\nopen ${open}\nhigh ${high}\nlow ${low}\nclose ${close}`),
      shape("line", { x1: x, x2: x, y1: y(high), y2: y(low) }),
      shape("rect", { x: x - body / 2, width: body, y: y(Math.max(open, close)), height: Math.abs(y(open) - y(close)) + 0.1 }),
    );
  });
  const shade = shape("rect", { class: "after", x: before, width: Math.max(width - before, 0), height });
  return shape("svg", { width, height, role: "img", "aria-label": `Candles from ${when(candles[0].time)}` }, shade, ...drawn);
}

/** A bar for each of [name, share, caption]. */
function shares(rows) {
  const cells = rows.flatMap(([name, share, caption]) => {
    const bar = element("div", name);
    bar.style.width = percent(share);
    return [name, element("div", "track", bar), element("small", "", caption)];
  });
  return element("div", "shares", ...cells);
}

function scoreCard(score) {
  const verdict = element("div", "", element("h3", score.label, `${score.label} ${signed(score.score)}`));
  const rows = ["bullish", "bearish", "neutral"].map((name) => [name, score[name], percent(score[name])]);
  verdict.append(element("small", "", "bullish minus bearish"));
  return element("div", "card summary", verdict, shares(rows));
}

function storyCard(story) {
  const title = Object.assign(element("h3", "", story.title), { lang: "ko" });
  const facts = [when(story.time), story.source, `similarity ${story.similarity.toFixed(2)}`].filter(Boolean);
  const after = story.change === null ? [] : [" · then ", change(story.change)];
  const text = element("div", "", title, element("p", "", story.body), element("small", "", facts.join(" · "), ...after));
  return element("article", "card", text, chart(story.candles, story.known_at));
}

function voteCard({ vote, usual, end, matches, period, ranker, candles }) {
  const rows = LABELS.map((name) => {
    const [least, most] = vote[`${name}_interval`].map(percent);
    return [name, vote[name], `${percent(vote[name])} (${least}–${most}), usually ${percent(usual[name])}`];
  });
  const facts = [`${when(end)} · ${period} bars · ${ranker} · mean `, change(vote.next_return)];
  const text = element("div", "", element("b", "", `The vote of ${matches.length}`), shares(rows), element("small", "", ...facts));
  return element("div", "card summary", text, chart(candles, end, 2 * candles.length));
}

function matchCard(match) {
  const followed = element("p", "", "Next bar: ", element("b", match.label, match.label), ", closing ", change(match.next_return));
  const distance = element("small", "", `distance ${match.distance.toFixed(3)}`);
  return element("article", "card", element("div", "", element("h3", "", when(match.end)), followed, distance), chart(match.candles, match.end));
}

/** Show what `answer` makes of a section's form. Only the latest question is answered. */
function connect(section, answer) {
  const [form, problem, output] = ["form", ".problem", ".answer"].map((part) => section.querySelector(part));
  let latest = 0;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const turn = ++latest;
    output.ariaBusy = true;
    const filled = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
    const [cards, message] = await answer(filled).then((made) => [made, ""], (error) => [[], error.message]);
    if (turn !== latest) return;
    output.replaceChildren(...cards);
    problem.textContent = message;
    output.ariaBusy = false;
  });
}

const loaded = ask("/api/loaded");

connect(document.querySelector("#news"), async (fields) => {
  const unindexed = { results: [], notes: ["To see similar news, start hojae serve with --index."] };
  const searching = (await loaded).news ? ask("/api/search", fields) : unindexed;
  const [{ scores }, found] = await Promise.all([ask("/api/score", { titles: [fields.query] }), searching]);
  const unread = scores[0].uncovered ? ["The model's vocabulary does not cover this text, so the score means little."] : [];
  const none = found.results.length || found === unindexed ? [] : ["No news was known by then."];
  return [scoreCard(scores[0]), ...notes([...unread, ...found.notes, ...none]), ...found.results.map(storyCard)];
});

connect(document.querySelector("#charts"), async (fields) => {
  const found = await ask(`/api/match?${new URLSearchParams(fields)}`);
  return [voteCard(found), ...notes(found.notes), ...found.matches.map(matchCard)];
});

const { news, bars } = await loaded;
const span = ({ count, first, last }, what) => `${count.toLocaleString("en")} ${what}, ${first.slice(0, 10)} to ${last.slice(0, 10)}`;
document.querySelector("#loaded").textContent = [
  news && span(news, "news items"),
  bars && span(bars, `${bars.simulated ? "simulated" : (bars.symbol ?? "")} bars`),
  news && bars && `${bars.candle} candles beside the news`,
  bars && "what followed is shaded",
].filter(Boolean).join(" · ");
if (bars) document.querySelector("[name=at]").value = bars.last.slice(0, 16);
