// The invariants. Each takes what evidence.ts gathered, and yields a sentence for every breach.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { git } from "../harness/repository.ts";
import { buttonsOf } from "../harness/slack.ts";
import { historyOf } from "./evidence.ts";

const ofType = (events, ...types) => events.filter(({ type }) => types.includes(type));
const ofKind = (promises, kind) => promises.filter((promise) => promise.kind === kind);
const withoutRepeats = (list) => list.filter((item, index) => item !== list[index - 1]);
const hasLanded = ({ events }) => events.some(({ type, state }) => type === "round-ended" && state === "merged");
const pushesOf = ({ project, branch }) => historyOf(project.repository.origin, `refs/heads/${branch}`);
const isApproved = ({ events }) => events.some(({ verdict }) => verdict === "approved");

/** Whether `seen` can be had by leaving items out of `recorded`. */
function followsOrder(seen, recorded) {
  let at = 0;
  return seen.every((item) => (at = recorded.indexOf(item, at)) !== -1);
}

function* nothingLost({ promises, entries, requests, rounds }) {
  for (const { text, mission } of ofKind(promises, "mission")) {
    const holders = entries.filter((entry) => entry.tokens[3] === "council" && entry.text.includes(text)).map((entry) => entry.mission);
    if (holders.join() !== mission) yield `"${text}" should be in ${mission} once, and is in [${holders}].`;
  }
  for (const { mission, text, once } of ofKind(promises, "entry")) {
    const { length } = entries.filter((entry) => entry.mission === mission && entry.text === text);
    if (length === 0 || (once && length > 1)) yield `"${text}" is in ${mission} ${length} times.`;
  }
  for (const { request: id } of ofKind(promises, "decision")) {
    const request = requests.find((each) => each.id === id);
    if (!request || !(isApproved(request) || request.has("lapsed"))) yield `The approval of ${id} is not on record.`;
  }
  const eventsOf = ({ mission, round }) => rounds.find((each) => each.mission === mission && each.number === round)?.events ?? [];
  for (const promise of ofKind(promises, "head"))
    if (!eventsOf(promise).some(({ head }) => head === promise.commit)) yield `The merge ${promise.commit} is not on record.`;
  for (const promise of ofKind(promises, "pull"))
    if (!eventsOf(promise).some(({ pullRequest }) => pullRequest?.number === promise.number))
      yield `Pull request #${promise.number} of ${promise.mission} is not on record.`;
}

/** Nothing can stop a paused Captain's call to GitHub. It must then close what that made, and name the branch's earlier pull request. */
const isWithdrawn = ({ number, branch, state, merged, body }, pulls) =>
  state === "closed" &&
  !merged &&
  pulls.some((first) => first.branch === branch && first.number < number && body === `Duplicate of #${first.number}.`);

function* onePullRequest({ projects }) {
  for (const { name, rounds, pulls: all } of projects) {
    const pulls = all?.filter((pull) => !isWithdrawn(pull, all));
    const taken = new Set();
    for (const { label, branch, events } of rounds) {
      const recorded = [...new Set(ofType(events, "round-sealed").map(({ pullRequest }) => pullRequest.number))];
      const opened = pulls?.filter((pull) => pull.branch === branch).map(({ number }) => number) ?? recorded;
      if (recorded.length > 1 || opened.join() !== recorded.join())
        yield `${label} has [${opened}] on the forge and [${recorded}] on record.`;
      if (recorded.some((number) => taken.has(number))) yield `${label} shares pull request #${recorded} with another round.`;
      for (const number of recorded) taken.add(number);
    }
    for (const { number } of pulls ?? []) if (!taken.has(number)) yield `Pull request #${number} of ${name} belongs to no round.`;
  }
}

function patchOf({ clone }, base, head) {
  return execFileSync("git", ["patch-id", "--stable"], { input: `${git(clone, "diff", base, head)}\n`, encoding: "utf8" }).split(" ")[0];
}

function* sealHolds({ rounds, entries }) {
  for (const round of rounds) {
    const { label, events, project, mission } = round;
    const bases = new Map();
    let [base, head, sealed] = [];
    for (const event of events) {
      if (event.type === "restack-begun") bases.set(event.head, event.base);
      if (event.type === "base-moved") base = event.base;
      if (event.type === "head-moved") head = event.head;
      if (event.type === "delivery-begun") bases.set(head, base);
      if (event.type === "round-sealed") sealed = patchOf(project, base, head);
      if (event.type === "round-continued") sealed = undefined;
      if (sealed && event.type === "head-moved" && patchOf(project, bases.get(head) ?? base, head) !== sealed)
        yield `${label} moved to ${head}, with another patch, while it was sealed.`;
    }
    const patches = withoutRepeats(pushesOf(round).map((commit) => patchOf(project, bases.get(commit) ?? base, commit)));
    const followUps =
      entries.filter((entry) => entry.mission === mission && entry.tokens[3] === "council" && entry.kind === "message").length - 1;
    const allowed = 1 + Math.min(ofType(events, "round-continued").length, followUps);
    if (patches.length > allowed) yield `The remote branch of ${label} has held ${patches.length} patches, and people allowed ${allowed}.`;
  }
}

function* noOldEpoch({ projects }) {
  for (const { name, decisions, repository, rounds, clone } of projects) {
    let holder = { epoch: 0 };
    for (const { events, writer, seq } of decisions) {
      const [begun] = ofType(events, "epoch-begun");
      if (begun && begun.epoch !== holder.epoch + 1) yield `${name}: epoch ${begun.epoch} follows ${holder.epoch}.`;
      if (begun) holder = { ...begun, writer };
      if (writer !== holder.writer)
        yield `${name}: process ${writer} appended ${seq} in epoch ${holder.epoch}, which is ${holder.writer}'s.`;
    }
    const marks = historyOf(repository.origin, `refs/fleet/fences/${holder.fence}`);
    if (marks.length < rounds.flatMap(pushesOf).length) yield `${name}: some pushes did not move the fence.`;
    const subjects = marks.length > 0 ? repository.remote("show", "-s", "--no-walk=unsorted", "--format=%s", ...marks).split("\n") : [];
    const epochs = subjects.map((subject) => Number(/epoch (\d+)/.exec(subject)[1]));
    for (const [index, epoch] of epochs.entries())
      if (epoch < epochs[index - 1]) yield `${name}: epoch ${epoch} pushed after epoch ${epochs[index - 1]}.`;

    for (const round of rounds) {
      const heads = ofType(round.events, "head-moved", "restack-begun").map(({ head }) => head);
      const moves = { remote: pushesOf(round), local: historyOf(join(clone, ".git"), `refs/heads/${round.branch}`) };
      for (const [where, commits] of Object.entries(moves))
        if (!followsOrder(commits, heads)) yield `The ${where} branch of ${round.label} went [${commits}], and the ledger [${heads}].`;
    }
  }
}

function* approvalsBind({ requests, projects }) {
  for (const request of requests) {
    const [raised, decided, used] = ["raised", "decided", "used"].map(request.has);
    if (raised !== 1 || decided > 1 || used > Number(isApproved(request)))
      yield `${request.id} was raised ${raised}, decided ${decided} and used ${used} times.`;
  }
  const unclaimed = new Set(requests.filter((request) => isApproved(request) && request.has("used")));
  const claim = (kind, { mission, project }, revision) =>
    unclaimed.delete(
      [...unclaimed].find(
        (each) => each.kind === kind && each.mission === mission && each.project === project.name && each.revision === revision,
      ),
    );
  for (const { name, rounds, repository, pulls } of projects) {
    for (const round of rounds) {
      const plans = ofType(round.events, "plan-approved");
      if (plans.length === 0 && ofType(round.events, "pod-spawned").length > 0) yield `${round.label} had Pods and no approved plan.`;
      for (const { plan } of plans) if (!claim("plan", round, plan.hash)) yield `The plan of ${round.label} has no approval of its own.`;
      const landed = pulls
        ? pulls.find((pull) => pull.branch === round.branch && pull.merged)?.head
        : hasLanded(round) && pushesOf(round).at(-1);
      if (landed && !claim("merge", round, landed)) yield `${round.label} landed at ${landed} with no approval of that head.`;
    }
    const landings = Number(repository.remote("rev-list", "--count", "--first-parent", repository.base)) - 1;
    if (landings !== rounds.filter(hasLanded).length)
      yield `${name}: ${landings} landings for ${rounds.filter(hasLanded).length} landed rounds.`;
  }
}

function* commitsKept({ promises, projects }) {
  const reports = projects.flatMap((project) => ofType(project.events, "pod-reported").map((event) => ({ ...event, project })));
  for (const { commit, mission } of ofKind(promises, "report"))
    if (!reports.some(({ report }) => report.commit === commit)) yield `The report of ${commit} in ${mission} is not on record.`;
  for (const { name, clone, repository, events, rounds } of projects) {
    const landed = repository.remote("ls-tree", "-r", repository.base);
    const reachable = git(clone, "rev-list", "--all");
    for (const { report, pod, mission } of ofType(events, "pod-reported")) {
      if (!reachable.includes(report.commit)) yield `No ref of ${name} reaches ${report.commit}, which ${pod} reported.`;
      else if (rounds.some((round) => round.mission === mission && hasLanded(round) && round.events.some(({ id }) => id === pod))) {
        const [, , , blob] = git(clone, "diff-tree", "--no-commit-id", "-r", report.commit).split(" ");
        if (!landed.includes(blob)) yield `What ${pod} reported is not on the base branch, though its round has landed.`;
      }
    }
  }
}

function* oneCard({ promises, requests, posts }) {
  for (const post of posts)
    if (posts.find(({ key }) => key === post.key) !== post) yield `Slack has this twice for ${post.mission}: ${post.text.slice(0, 80)}`;
  for (const { mission, surface } of ofKind(promises, "mission")) {
    for (const kind of ["plan", "merge"]) {
      const asked = requests.filter((request) => request.mission === mission && request.kind === kind);
      const cards = posts.filter((post) => post.mission === mission && post.text.toLowerCase().includes(`${kind} for`));
      // A request of a mission without a thread is sent to the Council directly, unless it is decided first.
      if (cards.length > asked.length || (surface === "slack" && cards.length < asked.length))
        yield `${mission} has ${cards.length} cards for ${asked.length} ${kind} requests.`;
      const open = asked.filter((request) => !request.has("decided") && !request.has("lapsed"));
      if (cards.filter((card) => buttonsOf(card).some(({ text }) => text.text === "Approve")).length > open.length)
        yield `A ${kind} card of ${mission} still offers a decision that has been made.`;
    }
  }
}

function* allFinish({ promises, rounds, projects, requests }) {
  for (const { mission, text, rounds: wanted } of ofKind(promises, "mission")) {
    const own = rounds.filter((round) => round.mission === mission);
    const vacated = projects.some(({ events }) => ofType(events, "worktree-removed").some((event) => event.mission === mission));
    if (own.length !== wanted || !own.every(hasLanded))
      yield `${mission} (${text}) has landed ${own.filter(hasLanded).length} of ${wanted} rounds.`;
    else if (!vacated) yield `${mission} was not archived.`;
  }
  for (const { id, mission, has } of requests) if (!has("decided") && !has("lapsed")) yield `${id} of ${mission} is still open.`;
}

export const INVARIANTS = {
  "nothing acknowledged is lost": nothingLost,
  "one pull request per round": onePullRequest,
  "no sealed round's patch changes": sealHolds,
  "no write from an old epoch": noOldEpoch,
  "each approval is used at most once, for its own revision": approvalsBind,
  "no reported commit is lost": commitsKept,
  "one card per request": oneCard,
  "every mission finishes": allFinish,
};

/** Gives each breach as `{invariant, detail}`. */
export const check = (evidence) =>
  Object.entries(INVARIANTS).flatMap(([invariant, breaches]) => [...breaches(evidence)].map((detail) => ({ invariant, detail })));
