import { quoted } from '../../support/format.ts';
import { Problem } from '../../support/problem.ts';
import { filledLinesOf, streamSmallText } from '../../support/text-file.ts';

/** A descriptor's name in lower case with one of its places in the tree, such as C23.550.835.900.712. */
export type MeshTree = { name: string; place: string }[];

const ENTRY = /^(.+);\s*([A-Z]\d\d(?:\.\d+){0,50})$/;
/** NLM's is under 4 MB. */
const MAX_TREE_BYTES = 16 << 20;

/** NLM's tree file (mtrees2023.bin), plain or gzipped. */
export async function readMeshTree(path: string): Promise<MeshTree> {
  const tree: MeshTree = [];
  for await (const { text, number } of filledLinesOf(path, streamSmallText(path, MAX_TREE_BYTES))) {
    const [, name, place] = ENTRY.exec(text.trim()) ?? [];
    if (!name || !place) {
      throw new Problem(
        'malformed_file',
        `${path}: line ${number}: ${quoted(text)} is not name;tree number, as in NLM's mtrees file`,
      );
    }
    tree.push({ name: name.trim().toLowerCase(), place });
  }
  if (tree.length === 0) throw new Problem('malformed_file', `${path} is empty; give NLM's mtrees file`);
  return tree;
}

/** The names of all that lies beneath the named descriptors, which are in lower case. */
export function narrowerThan(tree: MeshTree, names: string[]): string[] {
  const branches = tree.filter(({ name }) => names.includes(name)).map(({ place }) => `${place}.`);
  return [
    ...new Set(
      tree.filter(({ place }) => branches.some((branch) => place.startsWith(branch))).map(({ name }) => name),
    ),
  ];
}
