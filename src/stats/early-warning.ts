import { groupBy } from '../support/collections.ts';
import { type Statistic, weightedTotals } from './bootstrap.ts';
import { fitPlatt } from './calibration.ts';
import { mean, median } from './descriptive.ts';

// The utility of the PhysioNet/CinC Challenge 2019 (Reyna et al. 2020), and how early warnings come.

/** One stay, hour by hour. An hour without a prediction has no alert. */
export interface Course {
  patient: number;
  hours: { hour: number; outcome: number; alert: boolean }[];
}

/** In hours from onset. The label turns positive at the best time to be warned. */
const [EARLIEST, BEST, LATEST] = [-12, -6, 3];
const FALSE_ALARM = -0.05;
const MISS = -2;

/** `sinceOnset` is undefined for a stay without one. */
export function utilityOf(sinceOnset: number | undefined, alert: boolean): number {
  if (sinceOnset === undefined) return alert ? FALSE_ALARM : 0;
  if (sinceOnset > LATEST) return 0;
  if (sinceOnset <= BEST) return alert ? Math.max((sinceOnset - EARLIEST) / (BEST - EARLIEST), FALSE_ALARM) : 0;
  const lateness = (sinceOnset - BEST) / (LATEST - BEST);
  return alert ? 1 - lateness : MISS * lateness;
}

/** Turns an hour of the stay into hours since its onset, if it has one. */
export function clockOf(hours: { hour: number; outcome: number }[]): (hour: number) => number | undefined {
  const first = hours.reduce(
    (earliest, { hour, outcome }) => (outcome === 1 ? Math.min(earliest, hour) : earliest),
    Infinity,
  );
  return (hour) => (first === Infinity ? undefined : hour - first + BEST);
}

/** How long before its onset a stay first had an alert, looking back no further than `hoursBefore`. */
function leadOf(hours: Course['hours'], hoursBefore: number): number | undefined {
  const since = clockOf(hours);
  const warning = hours.find(({ hour, alert }) => alert && since(hour)! >= -hoursBefore && since(hour)! < 0);
  return warning && -since(warning.hour)!;
}

/**
 * The log-odds from which an alert is expected to gain more utility than it loses, by a logistic fit of the two. The
 * best cut of these very stays hangs on a few cases, and does worse on others.
 */
export function thresholdForUtility(stays: { hour: number; outcome: number; score: number }[][]): number {
  const gains = stays.flatMap((hours) => {
    const since = clockOf(hours);
    return hours.map(({ hour, score }) => ({
      score,
      gain: utilityOf(since(hour), true) - utilityOf(since(hour), false),
    }));
  });
  const { slope, intercept } = fitPlatt(
    { scores: gains.map(({ score }) => score), outcomes: gains.map(({ gain }) => Number(gain > 0)) },
    gains.map(({ gain }) => Math.abs(gain)),
  );
  return slope > 0 ? -intercept / slope : Infinity;
}

/**
 * `utility` is 0 for never alerting and 1 for the best possible alerts. `warned` is the share of cases with an alert
 * in the 12 hours before onset, and `leadHours` the median time from the first such alert to onset.
 */
export function earlyWarning(courses: Course[], patients: number): Statistic<'utility' | 'warned' | 'leadHours'> {
  const terms = new Float64Array(patients * 4);
  const leads: { patient: number; hours: number }[] = [];
  for (const { patient, hours } of courses) {
    const since = clockOf(hours);
    for (const { hour, alert } of hours) {
      const [idle, alerted] = [utilityOf(since(hour), false), utilityOf(since(hour), true)];
      terms[4 * patient]! += alert ? alerted - idle : 0;
      terms[4 * patient + 1]! += Math.max(0, alerted - idle);
    }
    if (since(0) === undefined) continue;
    const lead = leadOf(hours, -EARLIEST);
    terms[4 * patient + 2]!++;
    terms[4 * patient + 3]! += Number(lead !== undefined);
    if (lead !== undefined) leads.push({ patient, hours: lead });
  }
  const leadsOf = groupBy(leads, ({ patient }) => patient);
  return (weights) => {
    const [gained = 0, possible = 0, cases = 0, warned = 0] = weightedTotals(terms, weights);
    const resampled: number[] = [];
    for (const [patient, own] of leadsOf) {
      for (let copy = 0; copy < weights[patient]!; copy++) resampled.push(...own.map(({ hours }) => hours));
    }
    return { utility: gained / possible, warned: warned / cases, leadHours: median(resampled) };
  };
}

/** The share of cases with an alert in so many hours before their onset. */
export function detectedWithin(courses: Course[], hoursBefore: number): number {
  const cases = courses.filter(({ hours }) => hours.some(({ outcome }) => outcome === 1));
  return mean(cases.map(({ hours }) => Number(leadOf(hours, hoursBefore) !== undefined)));
}
