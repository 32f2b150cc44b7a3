import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { counted, quoted } from '../../support/format.ts';
import { located, Problem } from '../../support/problem.ts';
import { columnKey, parseTable } from '../../support/table.ts';
import { parseJson, validate } from '../../support/validate.ts';
import { type Booster, LEAF } from './forest.ts';
import type { NamedBooster } from './xgboost-format.ts';

/** From another model's feature names to ours. */
export type Mapping = Map<string, string>;

const NAMES_SHOWN = 10;

/** Reads a table with the columns `theirs` and `ours`, or a JSON object, and checks it against our feature names. */
export function parseMapping(text: string, ours: string[]): Mapping {
  const mapping: Mapping = new Map();
  const add = (theirs: string, name: string) => {
    if (!ours.includes(name)) {
      throw new Problem(
        'unknown_variable',
        `${quoted(name)} is not a feature of this task; the nearest is ${closest(name.slice(0, 100), ours)}`,
      );
    }
    if ((mapping.get(theirs) ?? name) !== name) {
      throw new Problem('malformed_file', `${quoted(theirs)} is mapped to both ${mapping.get(theirs)} and ${name}`);
    }
    mapping.set(theirs, name);
  };
  if (text.trimStart().startsWith('{')) {
    const pairs = validate(z.record(z.string(), z.string()), parseJson(text), 'malformed_file');
    for (const [theirs, name] of Object.entries(pairs)) add(theirs, name);
    return mapping;
  }
  const table = parseTable(text, (keys) => keys.includes('theirs') && keys.includes('ours'));
  if (!table) throw new Problem('malformed_file', 'no header found; start the file with the line theirs,ours');
  const keys = table.names.map(columnKey);
  for (const { line, cells } of table.rows) {
    const [theirs, name] = [cells[keys.indexOf('theirs')]!, cells[keys.indexOf('ours')]!];
    if (name) located(`line ${line}`, () => add(theirs, name));
  }
  return mapping;
}

/** The same trees, reading our features. A name that is already ours, or that no tree tests, needs no mapping. */
export function onOurFeatures(
  { features, intercept, forest }: NamedBooster,
  mapping: Mapping,
  ours: string[],
): Booster {
  const positionOf = new Map(ours.map((name, position) => [name, position]));
  const positions = features.map((name) => positionOf.get(mapping.get(name) ?? name) ?? -1);
  const tested = [...new Set(forest.feature)].filter((feature) => feature !== LEAF).sort((a, b) => a - b);
  const unmapped = tested.filter((feature) => positions[feature]! < 0).map((feature) => quoted(features[feature]!));
  if (unmapped.length > 0) {
    throw new Problem(
      'unknown_variable',
      `the trees test ${counted(unmapped.length, 'unmapped feature')}: ${unmapped.slice(0, NAMES_SHOWN).join(', ')}` +
        `${unmapped.length > NAMES_SHOWN ? ', …' : ''}; give each a line in --mapping, with a name from ` +
        '`anamnesis model features`',
    );
  }
  // Merging two features would change their Shapley values, and is far more often a slip than meant.
  for (const feature of tested) {
    const first = tested.find((other) => positions[other] === positions[feature])!;
    if (first === feature) continue;
    const both = `${quoted(features[first]!)} and ${quoted(features[feature]!)}`;
    throw new Problem('invalid_input', `${both} are both mapped to ${ours[positions[feature]!]}; keep to one`);
  }
  const feature = forest.feature.map((index) => (index === LEAF ? LEAF : positions[index]!));
  return { intercept, forest: { ...forest, feature } };
}
