// The process that runs one page's snippets in turn, so that a library is loaded once for a page.
// Its arguments are a separator and their files. After each it prints any error between separators.
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';

const [separator, ...files] = process.argv.slice(2);
for (const file of files) {
  const error = await import(pathToFileURL(file).href).then(() => '', inspect);
  console.log(`${separator}${error}${separator}`);
}
