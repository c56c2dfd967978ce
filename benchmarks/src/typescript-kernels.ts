// Six well-known kernels, each with or without its checks. kernels/twins.cu has them in CUDA C++.
import { defineKernel } from '@warpline/kernel';
import { BLOCK, TILE, TILE_ROWS } from './problems.ts';

const saxpy = (checked: boolean) =>
  defineKernel(
    { a: 'f32', x: 'f32*', y: 'f32*' },
    ({ a, x, y }, thread) => {
      const i = thread.index.x;
      if (i < y.length) y[i] += a * x[i];
    },
    { name: 'saxpy', block: BLOCK, checked },
  );

const transpose = (checked: boolean) =>
  defineKernel(
    { a: 'f32[][]', b: 'f32[][]' },
    ({ a, b }, thread, { TILE, TILE_ROWS }) => {
      const tile = thread.shared('f32', [TILE, TILE + 1]);
      const [rows, columns] = a.shape;
      const { x, y } = thread.inBlock;
      const [left, top] = [thread.block.x * TILE, thread.block.y * TILE];
      for (let k = 0; k < TILE; k += TILE_ROWS) {
        const [row, column] = [top + y + k, left + x];
        if (row < rows && column < columns) tile[y + k][x] = a[row][column];
      }
      thread.barrier();
      for (let k = 0; k < TILE; k += TILE_ROWS) {
        const [row, column] = [top + x, left + y + k];
        if (row < rows && column < columns) b[column][row] = tile[x][y + k];
      }
    },
    { name: 'transpose', block: [TILE, TILE_ROWS], uses: { TILE, TILE_ROWS }, checked },
  );

const reduction = (checked: boolean) =>
  defineKernel(
    { x: 'f32*', sums: 'f32*' },
    ({ x, sums }, thread) => {
      let own = 0;
      for (let i = thread.index.x; i < x.length; i += thread.count.x) own += x[i];
      const sum = thread.blockSum(own);
      if (thread.inBlock.x === 0) sums[thread.block.x] = sum;
    },
    { name: 'reduction', block: BLOCK, checked },
  );

const histogram = (checked: boolean) =>
  defineKernel(
    { bytes: 'u8*', counts: 'u32*' },
    ({ bytes, counts }, thread) => {
      const bins = thread.shared('u32', 256);
      for (let i = thread.index.x; i < bytes.length; i += thread.count.x) {
        thread.atomicAdd(bins, bytes[i], 1);
      }
      thread.barrier();
      thread.atomicAdd(counts, thread.inBlock.x, bins[thread.inBlock.x]);
    },
    { name: 'histogram', block: BLOCK, checked },
  );

const stencil = (checked: boolean) =>
  defineKernel(
    { u: 'f32[][]', v: 'f32[][]' },
    ({ u, v }, thread) => {
      const [rows, columns] = u.shape;
      const { x, y } = thread.index;
      if (x < 1 || y < 1 || x >= columns - 1 || y >= rows - 1) return;
      v[y][x] = 0.2 * (u[y][x] + u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x]);
    },
    { name: 'stencil', block: [TILE, TILE_ROWS], checked },
  );

/** A body is its place and its mass. Their number is a multiple of `BLOCK`. */
const nbody = (checked: boolean) =>
  defineKernel(
    { softening: 'f32', bodies: 'f32[][]', accelerations: 'f32[][]' },
    ({ softening, bodies, accelerations }, thread, { BLOCK }) => {
      const tile = thread.shared('f32', [BLOCK, 4]);
      const [t, i] = [thread.inBlock.x, thread.index.x];
      const [x, y, z] = [bodies[i][0], bodies[i][1], bodies[i][2]];
      let [ax, ay, az] = [0, 0, 0];
      for (let first = 0; first < bodies.length; first += BLOCK) {
        for (let k = 0; k < 4; k++) tile[t][k] = bodies[first + t][k];
        thread.barrier();
        for (let j = 0; j < BLOCK; j++) {
          const other = tile[j];
          const [dx, dy, dz] = [other[0] - x, other[1] - y, other[2] - z];
          const inverse = 1 / Math.sqrt(softening + dx * dx + dy * dy + dz * dz);
          const pull = other[3] * inverse * inverse * inverse;
          ax += pull * dx;
          ay += pull * dy;
          az += pull * dz;
        }
        thread.barrier();
      }
      accelerations[i][0] = ax;
      accelerations[i][1] = ay;
      accelerations[i][2] = az;
    },
    { name: 'nbody', block: BLOCK, uses: { BLOCK }, checked },
  );

export const kernels = { saxpy, transpose, reduction, histogram, stencil, nbody };
