import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { reportHtml } from '../src/report/html.ts';
import { bcaTails, bootstrap, difference } from '../src/stats/bootstrap.ts';
import { mean, quantileOfSorted, sorted } from '../src/stats/descriptive.ts';
import { auroc } from '../src/stats/discrimination.ts';
import { earlyWarning, thresholdForUtility, utilityOf } from '../src/stats/early-warning.ts';
import { calibrationCurve, discrimination, performance } from '../src/stats/performance.ts';
import { Random } from '../src/stats/random.ts';
import { range, sum } from '../src/support/collections.ts';
import { expectClose, golden } from './support/harness.ts';

fc.configureGlobal({ seed: 4, numRuns: 100 });
const { performance: expected, bca } = golden('evaluation');
const sample = { ...expected, patients: 80 };
const ones = (count) => new Float64Array(count).fill(1);

describe('against scikit-learn and SciPy', () => {
  test.each([
    ['plain', ones(80)],
    ['weighted', Float64Array.from(expected.weights)],
  ])('%s figures, with ties', (name, weights) => {
    const figures = performance(sample, expected.threshold)(weights);
    for (const [metric, value] of Object.entries(expected[name]))
      expect(figures[metric], metric).toBeCloseTo(value, 12);
  });

  test('the calibration curve, and the error that it adds up to', () => {
    const curve = calibrationCurve(sample);
    expectClose(
      curve.map((bin) => bin.observed),
      expected.observed,
      1e-12,
    );
    expectClose(
      curve.map((bin) => bin.predicted),
      expected.predicted,
      1e-12,
    );
    const error = sum(
      curve.map(({ count }, i) => (count * Math.abs(expected.observed[i] - expected.predicted[i])) / 400),
    );
    expect(performance(sample, 0.3)(ones(80)).calibrationError).toBeCloseTo(error, 12);
  });

  test('a percentile interval over patients', () => {
    const { low, high } = bootstrap(80, discrimination(sample), { draws: 10_000 }).auroc;
    expectClose([low, high], expected.aurocInterval, 0.004);
  });

  test('BCa, exactly on the same resamples and closely on our own', () => {
    const resamples = sorted(bca.resamples);
    expectClose(
      bcaTails(bca.estimate, resamples, bca.jackknife).map((tail) => quantileOfSorted(resamples, tail)),
      bca.interval,
      1e-7,
    );
    const statistic = (weights) => ({ mean: sum(bca.values.map((value, i) => value * weights[i])) / sum(weights) });
    const { low, high } = bootstrap(30, statistic, { draws: 40_000, method: 'bca' }).mean;
    expectClose([low, high], bca.meanInterval, 0.03);
  });
});

test('weighting a patient is the same as repeating them', () => {
  const row = fc.tuple(fc.integer({ min: 0, max: 6 }), fc.constantFrom(0, 1), fc.integer({ min: 0, max: 4 }));
  fc.assert(
    fc.property(
      fc.array(row, { minLength: 1, maxLength: 40 }),
      fc.array(fc.nat(3), { minLength: 5, maxLength: 5 }),
      (rows, weights) => {
        const columns = (some) => ({
          scores: some.map((r) => r[0]),
          outcomes: some.map((r) => r[1]),
          patientOf: some.map((r) => r[2]),
          patients: 5,
        });
        const repeated = auroc(columns(rows.flatMap((r) => range(weights[r[2]]).map(() => r))));
        expect(discrimination(columns(rows))(Float64Array.from(weights)).auroc).toBe(repeated ?? Number.NaN);
      },
    ),
  );
});

test('a figure that cannot be had is absent, and a model does not differ from itself', () => {
  const oneClass = bootstrap(80, performance({ ...sample, outcomes: sample.outcomes.map(() => 0) }, 0.3), {
    draws: 50,
  });
  expect([oneClass.auroc, oneClass.sensitivity, oneClass.observedRate.value]).toEqual([undefined, undefined, 0]);
  const statistic = discrimination(sample);
  expect(bootstrap(80, difference(statistic, statistic), { draws: 50, method: 'bca' }).auroc).toEqual({
    value: 0,
    low: 0,
    high: 0,
  });
});

describe('the PhysioNet utility, on worked cases', () => {
  test.each([
    [undefined, -0.05, 0],
    [-20, -0.05, 0],
    [-12, 0, 0],
    [-9, 0.5, 0],
    [-6, 1, 0],
    [0, 1 / 3, -4 / 3],
    [3, 0, -2],
    [4, 0, 0],
  ])('%s hours from onset', (since, alerted, idle) => {
    expectClose([utilityOf(since, true), utilityOf(since, false)], [alerted, idle], 1e-12);
  });

  // Positive from hour 15, so onset is at 21. The best alerts earn 3.5 + 4, and doing nothing earns -10.
  const figures = (septicAlerts, healthyAlerts = []) => {
    const course = (patient, onset, alerts) => ({
      patient,
      hours: range(24).map((i) => ({
        hour: i + 1,
        outcome: Number(i + 1 >= onset),
        alert: alerts.includes(i + 1),
      })),
    });
    return earlyWarning([course(0, 15, septicAlerts), course(1, Infinity, healthyAlerts)], 2)(ones(2));
  };

  test('silence scores 0 and the best alerts 1', () => {
    expect(figures([])).toMatchObject({ utility: 0, warned: 0 });
    expect(figures(range(16).map((i) => 9 + i))).toMatchObject({
      utility: expect.closeTo(1, 12),
      warned: 1,
      leadHours: 12,
    });
  });

  test('the threshold for utility is where expected gains and losses are equal', () => {
    const random = new Random(1);
    const stays = range(3000).map((i) =>
      range(24).map((hour) => {
        const gain = i % 5 ? -0.05 : utilityOf(hour - 20, true) - utilityOf(hour - 20, false);
        return { hour, gain, outcome: Number(i % 5 === 0 && hour >= 14), score: random.normal(Math.sign(gain)) };
      }),
    );
    const total = (sign) => sum(stays.flat().map(({ gain }) => Math.max(0, sign * gain)));
    // Between normal scores about -1 and 1, the log of the likelihood ratio is twice the score.
    expect(thresholdForUtility(stays)).toBeCloseTo(Math.log(total(-1) / total(1)) / 2, 1);
    const reversed = stays.map((hours) => hours.map((row) => ({ ...row, score: -row.score })));
    expect(thresholdForUtility(reversed)).toBe(Infinity);
  });

  test('a mix', () => {
    // Hour 2 is too early (-0.05), 12 earns 0.5, and 18 earns 2/3 and spares a miss of 2/3. Two false alarms.
    expect(figures([2, 12, 18], [3, 4])).toMatchObject({
      utility: expect.closeTo((-0.05 + 0.5 + 4 / 3 - 0.1) / 17.5, 12),
      leadHours: 9,
    });
    expect(mean([figures([22]).warned, figures([20]).warned])).toBe(0.5);
  });
});

test('markup in a report stays text, and the page asks for nothing', () => {
  const markup = '<script>alert("&")</script>';
  const chart = {
    title: markup,
    kind: 'bar',
    x: markup,
    y: markup,
    series: [{ name: markup, points: [[markup, 1]] }],
  };
  const html = reportHtml({
    title: markup,
    blocks: [{ heading: markup }, { text: markup }, { table: [[markup], [markup]] }, { charts: [chart] }],
  });
  const svg = Buffer.from(/base64,([^"]+)/.exec(html)[1], 'base64').toString();
  expect(html + svg).not.toContain('<script');
  expect(svg).toContain('&lt;script&gt;');
  expect(html).not.toMatch(/https?:/);
});
