import { type Examples, type Layout, lastHoursOf } from '../../clinical/examples.ts';
import { remember } from '../../support/collections.ts';
import type { Family, Predictor, Training } from '../predictor.ts';
import { odeGru, tcn } from '../sequence/families.ts';
import { trees } from '../trees/family.ts';
import type { TreeLayout } from '../trees/flatten.ts';

interface Member {
  family: Family;
  /** How much of the window it sees. */
  hours: number;
  trends?: boolean;
  /** Its family's options, from the ensemble's. */
  options(given: { epochs: number }): object;
}

/** An epoch of a network is about as much work as this many rounds of boosting. */
const ROUNDS_IN_AN_EPOCH = 50;
const treesWith = (head: string, hours: number): Member => ({
  family: trees,
  hours,
  options: ({ epochs }) => ({ head, epochs: Math.min(10_000, ROUNDS_IN_AN_EPOCH * epochs) }),
});

export const MEMBERS = {
  tcn: { family: tcn, hours: Infinity, options: (given) => given },
  'ode-gru': { family: odeGru, hours: Infinity, options: ({ epochs }) => ({ epochs }) },
  'short-trees': treesWith('additive', 6),
  'trend-trees': { ...treesWith('joint', Infinity), trends: true },
} satisfies Record<string, Member>;

export type MemberName = keyof typeof MEMBERS;
export const MEMBER_NAMES = Object.keys(MEMBERS) as MemberName[];

const layouts = new WeakMap<Layout, Map<MemberName, TreeLayout>>();

/** The same object each time, since what is derived from a layout is cached under it. */
export function layoutFor(name: MemberName, layout: Layout): TreeLayout {
  const { hours, trends }: Member = MEMBERS[name];
  return remember(
    remember(layouts, layout, () => new Map()),
    name,
    () => ({ ...layout, windowHours: Math.min(hours, layout.windowHours), trends }),
  );
}

export const seenBy = (name: MemberName, examples: Examples) =>
  lastHoursOf(examples, layoutFor(name, examples.layout));

export function trainMember(
  name: MemberName,
  { train, validation, ...training }: Training & { options: { epochs: number } },
): Promise<Predictor> {
  const { family, options } = MEMBERS[name];
  return family.train({
    ...training,
    train: seenBy(name, train),
    validation: seenBy(name, validation),
    options: options(training.options),
  });
}
