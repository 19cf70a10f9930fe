// A prediction's or a watch's events, each with the air before and after it.

const EVENTS_AT_ONCE = 24;
const [EVENT_WIDTH, EVENT_HEIGHT] = [96, 64]; // of a picture; the width is that of report/page_events.py
let eventCount = EVENTS_AT_ONCE;

/** Where an event lies: a view of what follows it, and one of what went before. Null if it is not in the waterfall. */
function viewsOf({ segment: number, row, low, high, event, emitter }) {
  const segment = segments[number];
  if (!segment) return null;
  const { pane } = segment,
    at = segment.top + Math.min(row, segment.rows - 1),
    across = { low: low ?? pane.low, high: high ?? pane.high };
  const own = event === "new" ? (emitterByNumber[emitter + 1]?.boxes ?? []) : [],
    box = own.find(one => segmentOf(one) === segment && boxes.top[one] + boxes.rows[one] > at);
  // A brief transmission would be lost in a picture of all that follows it.
  const bottom = box === undefined ? segment.top + segment.rows : viewAround(box, 2).bottom,
    top = box === undefined ? at : viewAround(box, 0.25).top;
  const before = top > segment.top && { ...across, top: Math.max(2 * top - bottom, segment.top), bottom: top };
  return { pane, box, after: { ...across, top, bottom }, before };
}

async function eventPictures(event, views) {
  const of = view => view && resample(views.pane, view, EVENT_WIDTH, EVENT_HEIGHT).db;
  const learnt = event.learnt && (await unpackImage(event.learnt));
  const before = learnt ? valuesOf(learnt) : views && of(views.before),
    after = views && of(views.after);
  // One scale for both, or a change of level would not show.
  const shared = displayRange([...(before || []), ...(after || [])]);
  const picture = (caption, values) => {
    const canvas = element("canvas");
    paintPower(canvas, EVENT_WIDTH, values.length / EVENT_WIDTH, values, shared);
    return element("span", { className: "shot" }, canvas, caption);
  };
  return [before && picture(learnt ? "before, as learnt" : "before", before), after && picture("after", after)];
}

async function eventCard(event) {
  const one = event.emitter >= 0 ? emitterByNumber[event.emitter + 1] : undefined,
    views = viewsOf(event);
  const name = one?.group.named ? one.group.name : data.names.emitter_name[event.emitter];
  const place = Number.isFinite(event.centre_hz) && channelText(event);
  const show = () => {
    const { low, high, top, bottom } = views?.after ?? {},
      spare = 2 * (high - low);
    if (views) setView({ low: low - spare, high: high + spare, top: views.before.top ?? top, bottom }, views.pane);
    choose(one ?? null, views?.box ?? null);
  };
  const words = element(
    "span",
    { className: "words" },
    element(
      "span",
      {},
      element("span", { className: `badge ${event.event}` }, event.event),
      element("strong", {}, place),
    ),
    name && element("span", {}, name),
    element("span", { className: "hint", title: event.detail }, event.detail),
    element("span", { className: "hint" }, event.when),
  );
  return element("button", { className: "event", onclick: show }, words, ...(await eventPictures(event, views)));
}

async function drawEvents() {
  byId("events").hidden = !data.events;
  if (!data.events) return;
  const events = data.events.filter(event => event.emitter < 0 || !isDismissed(event));
  const kinds = [...Map.groupBy(events, ({ event }) => event)].map(([kind, own]) => `${own.length} ${kind}`);
  byId("event-count").textContent = kinds.join(", ") || "None: the air is as it was learnt.";
  byId("event-list").replaceChildren(
    ...(await Promise.all(events.slice(0, eventCount).map(eventCard))),
    ...(events.length > eventCount ? [button("Show more", () => drawEvents((eventCount += EVENTS_AT_ONCE)))] : []),
  );
}

listen("names", drawEvents);
