// Every command, on a small input and on one ten times as large: simulated stays, and real records without an encoder.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Papa from 'papaparse';
import { asJsonLine } from '../src/corpus/formats/json-lines.ts';
import { median } from '../src/stats/descriptive.ts';
import { range } from '../src/support/collections.ts';
import { inventedPsv } from '../test/support/invented.ts';
import { pubmedStandIn } from '../test/support/pubmed-stand-in.ts';
import { realPapers } from './generated-corpus.ts';
import { BIN, cliMeanwhile, emptyHome, timeEach } from './harness.ts';
import { dataPath } from './real-data.ts';

/** These run for minutes or until they are stopped, and their times stand with their results. */
const ELSEWHERE = /^(demo|serve|study .*|evaluate imputation)$/;

const helpOf = (command: string[]) => String(execFileSync(process.execPath, [BIN, ...command, '--help']));

function commandsUnder(command: string[]): string[] {
  const listing = helpOf(command).split('\nCommands:\n')[1] ?? '';
  const names = [...listing.matchAll(/^ {2}(?!help)([a-z-]+)/gm)].map(([, name]) => name!);
  return names.length > 0 ? names.flatMap((name) => commandsUnder([...command, name])) : [command.join(' ')];
}

const table: Record<string, Record<string, string>> = {};

async function timeAll(size: string, scale: number) {
  const home = emptyHome('commands');
  mkdirSync(join(home, 'stays'), { recursive: true });
  process.chdir(home);
  /** The words before `|` name the row. */
  const run = async (line: string) => {
    const outcome = await cliMeanwhile(home, ...line.split(/[ |]+/).filter(Boolean));
    const name = line.split('|')[0]!.trim();
    table[name] = { ...table[name], [size]: outcome.cost };
    return outcome;
  };
  const runAll = async (lines: string) => {
    for (const line of lines.trim().split('\n')) await run(line);
  };

  const papers = realPapers()
    .filter(({ pmid }) => pmid)
    .slice(0, 1200 * scale);
  writeFileSync('records.jsonl', papers.map(asJsonLine).join(''));
  writeFileSync('guideline.md', papers[0]!.abstract!);
  writeFileSync('searches.txt', 'all = sepsis\n');
  for (const i of range(200 * scale)) writeFileSync(`stays/p${i}.psv`, inventedPsv(i, i % 3 === 0));
  const readings = range(5000 * scale).map(
    (i) => `${i % 100},${Math.floor(i / 100) / 10},heart_rate,${60 + (i % 47)}`,
  );
  writeFileSync('table.csv', `stay_id,hour,variable,value\n${readings.join('\n')}\n`);
  const pubmed = await pubmedStandIn(
    papers.map(({ pmid, year }) => ({ pmid, year, title: `${pmid}${Number(pmid) % 20 ? '' : ' sepsis'}` })),
    () => {},
  );
  process.env.ANAMNESIS_EUTILS_URL = pubmed.url;
  const [id, early] = [papers[0]!.pmid, '--cohort early --task icu-needs'];

  await runAll(`
    variables
    config
    corpus import | records.jsonl --encoder none
    corpus status
    corpus search | lactate clearance in septic shock --era 2009-2019
    corpus show | ${id}
    corpus exclude | ${id} --reason timing
    corpus include | ${id}
    corpus add | guideline.md --title Guideline --year 2018
    corpus export | export.ris
    corpus reindex
    corpus searches
    cohort import | stays --format physionet2019 --name files
    cohort suggest | table.csv
    cohort simulate | --name early --stays ${2500 * scale} --years 2014-2019
    cohort simulate | --name later --stays ${2500 * scale} --years 2020-2022 --seed 5
    cohort describe | early
    cohort list`);
  const first = (await run(`train | ${early}`)).result.version;
  const trees = (await run(`train --model trees | ${early}`)).result.version;
  const labels = ['vasopressor', 'intubation', 'septic_shock'].map((label) => `trees/${label}.json`).join(' ');
  await runAll(`
    model list
    model show
    model features | ${early} --out features.csv
    model export | trees --model-version ${trees}
    model import | ${labels} ${early}
    model promote | ${trees}
    model rollback
    predict | stays --format physionet2019 --evidence
    drift | --cohort later
    shift explore | --cohort later
    shift benchmark | --draws 2 --patients 100
    coefficients | ${early} --out coefficients.json
    evaluate model | --cohort later
    evaluate explainers | --cohort later --patients ${2 * scale}
    evaluate retrieval | --cohort later --patients ${20 * scale} --export collection
    evaluate runs | collection/trec/composed.merged.run --qrels collection/trec/broad.qrels
    evaluate beir | ${dataPath('pubmed/benchmark/nfcorpus')} --encoder none
    evaluate sheet | sheet.csv --cohort later --patients ${2 * scale}`);
  const [header, ...rows] = Papa.parse<string[]>(readFileSync('sheet.csv', 'utf8').trim()).data;
  writeFileSync('rated.csv', Papa.unparse([header, ...rows.map((row, i) => row.with(8, String(i % 3)))]));
  await runAll(`
    evaluate ratings | rated.csv --key sheet.key.json
    adapt | --cohort later
    evaluate stability | --cohort later --model-version ${trees} --against ${first}
    corpus harvest | --searches searches.txt
    corpus refresh | --searches searches.txt
    audit list
    audit verify
    key create | ward --role clinician
    key list
    key revoke | ward
    backup | saved
    restore | saved --discard
    purge | --older-than 1`);
  pubmed.close();
}

console.log(`--help: ${(median(await timeEach(range(11), async () => helpOf([]))) / 1000).toFixed(3)} s`);
await timeAll('small', 1);
await timeAll('large', 10);
console.table(table);
const untimed = commandsUnder([]).filter((name) => !table[name] && !ELSEWHERE.test(name));
if (untimed.length > 0) throw new Error(`Not timed: ${untimed.join(', ')}`);
