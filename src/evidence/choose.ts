import { remember, sum } from '../support/collections.ts';
import type { Candidate, Shortlist } from './shortlists.ts';
import { DRIVER_WEIGHT } from './sub-queries.ts';
import { isSameTitle } from './titles.ts';

/** Each is a ratio or a chance, so none depends on the encoder. docs/evidence.md gives what each was measured to do. */
export const RANKING = {
  driverWeight: DRIVER_WEIGHT,
  /** Doubt about the label costs more than doubt about a driver. */
  labelPower: 4,
  /** A paper about one driver beats one that names several in passing. */
  driverPower: 1.5,
  /** How much more a mention counts for a finding that the label's literature often discusses. */
  familiarityPower: 0.5,
  /** What a record loses, as a part of its score, for never calling the label by its own name. */
  unnamedCost: 0.6,
  /** A record less likely than this to be about the label is left out, as one passing mention is. */
  leastOnLabel: 1 / 3,
  /** How much of a driver's weight a citation on it uses up, which leaves room for the other drivers. */
  coverage: 0.15,
  /** What a guideline, a synthesis or a trial gains, as a part of its score. */
  designBonus: 0.1,
  /** Titles that share this much of their words are versions of one paper. */
  sameTitle: 0.8,
};
export type Ranking = typeof RANKING;

export const STRONG_DESIGNS = new Set<string | undefined>([
  'guideline',
  'meta-analysis',
  'systematic review',
  'randomized trial',
]);

/** The familiarity of a finding whose odds are left as they are. */
const USUAL_FAMILIARITY = 0.15;

export interface Wanted {
  shortlist: Shortlist;
  share: number;
}

export interface Choice {
  key: number;
  score: number;
  /** The label's part of the score. */
  anchor: number;
  /** Each driver's part, in the order of the drivers. */
  parts: number[];
}

/**
 * Picks up to `k` records, each time the one with the highest
 *
 *     merit * (1 + driverWeight * sum(share_i * onDriver_i)) / (1 + driverWeight)
 *
 * The product asks for the label and a driver together. Shares shrink as drivers are covered, so scores never rise.
 * Those for which `goesFirst` holds are picked before the others, for up to half of the list.
 */
export function choose(
  onLabel: Shortlist[],
  drivers: Wanted[],
  k: number,
  ranking: Ranking,
  goesFirst?: (candidate: Candidate) => boolean,
): Choice[] {
  const { driverWeight, coverage, sameTitle } = ranking;
  const weights = drivers.map(({ share }) => driverWeight * share);
  let open = optionsAmong(onLabel, drivers, ranking);
  const chosen: Choice[] = [];
  while (chosen.length < k && open.length > 0) {
    const first = goesFirst && chosen.length < k / 2 ? open.filter(({ candidate }) => goesFirst(candidate)) : [];
    const best = highest(first.length > 0 ? first : open, weights);
    const versions = open.filter(
      (other) => other === best || isSameTitle(best.candidate.title, other.candidate.title, sameTitle),
    );
    // An updated review or guideline supersedes the earlier one, which then makes way.
    if (versions.some(({ candidate }) => candidate.year > best.candidate.year)) {
      open = open.filter((other) => other !== best);
      continue;
    }
    open = open.filter((other) => !versions.includes(other));
    const { candidate, anchor, onDrivers } = best;
    const parts = onDrivers.map((chance, i) => anchor * weights[i]! * chance);
    chosen.push({ key: candidate.key, score: anchor + sum(parts), anchor, parts });
    for (const [i, chance] of onDrivers.entries()) weights[i]! *= 1 - coverage * chance;
  }
  return chosen;
}

interface Option {
  candidate: Candidate;
  anchor: number;
  onDrivers: number[];
}

/** For each ranking and shortlist, by a candidate's place: its merit under a label's list, its match under a driver's. */
const workedOut = new WeakMap<Ranking, WeakMap<Shortlist, Record<'merits' | 'matches', number[]>>>();

/** Each record of the lists once, if it is about the label. Only the shares differ from one patient to the next. */
function optionsAmong(onLabel: Shortlist[], drivers: Wanted[], ranking: Ranking): Option[] {
  const ofRanking = remember(workedOut, ranking, () => new WeakMap());
  const notesOn = (list: Shortlist) => remember(ofRanking, list, () => ({ merits: [], matches: [] }));
  const lists = drivers.map(({ shortlist }) => shortlist);
  const [{ merits }, matches] = [notesOn(onLabel[0]!), lists.map((list) => notesOn(list).matches)];
  const [options, seen] = [[] as Option[], new Set<Candidate>()];
  for (const { candidates } of [...onLabel, ...lists]) {
    for (const candidate of candidates) {
      if (candidate.onLabel < ranking.leastOnLabel || seen.has(candidate)) continue;
      seen.add(candidate);
      const { place, key } = candidate;
      merits[place] ??= meritOf(candidate, ranking) / (1 + ranking.driverWeight);
      const onDrivers = matches.map((known, i) => (known[place] ??= matchOf(key, lists[i]!, ranking)));
      options.push({ candidate, anchor: merits[place], onDrivers });
    }
  }
  return options;
}

/** What a record is worth to any patient with the label. */
function meritOf(
  { onLabel, named, studyType }: Candidate,
  { labelPower, unnamedCost, designBonus }: Ranking,
): number {
  return (
    onLabel ** labelPower * (1 - unnamedCost * (1 - named)) * (STRONG_DESIGNS.has(studyType) ? 1 + designBonus : 1)
  );
}

/** From 0 to 1, how well a record matches a driver. */
function matchOf(key: number, { relevance, familiarity }: Shortlist, { familiarityPower, driverPower }: Ranking) {
  const chance = relevance.of(key);
  const odds = chance * (familiarity / USUAL_FAMILIARITY) ** familiarityPower;
  return chance && (odds / (odds + 1 - chance)) ** driverPower;
}

/** Scores that differ by rounding alone are a tie, which the earlier wins: rescaled attributions must pick the same. */
const TIE = 1 + 1e-9;

function highest(options: Option[], weights: number[]): Option {
  let best = options[0]!;
  let bestScore = 0;
  for (const option of options) {
    let gain = 1;
    for (let i = 0; i < weights.length; i++) gain += weights[i]! * option.onDrivers[i]!;
    if (option.anchor * gain <= bestScore * TIE) continue;
    best = option;
    bestScore = option.anchor * gain;
  }
  return best;
}
