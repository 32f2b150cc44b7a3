import { join } from 'node:path';
import type { Stay } from '../src/clinical/stay.ts';
import { readPhysionet2019 } from '../src/cohort/formats/physionet2019.ts';
import type { StaySource } from '../src/cohort/source.ts';
import { hospital, recordIds, referencePart } from './real-data.ts';

export async function staysOf(...sources: StaySource[]): Promise<Stay[]> {
  const stays: Stay[] = [];
  for (const source of sources) for await (const { stay } of source.stays()) stays.push(stay);
  return stays;
}

/** The last of hospital A's test patients. */
export function unseenOfA(count: number): Promise<Stay[]> {
  const ids = recordIds(hospital('A')).filter((id) => referencePart(id) === 'test');
  return staysOf(...ids.slice(-count).map((id) => readPhysionet2019(join(hospital('A'), `${id}.psv`))));
}
