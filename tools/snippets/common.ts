// What a snippet of any page may use without declaring it. The page's own file comes after this one.
import { readFile, writeFile } from 'node:fs/promises';
import { createArrays } from '@warpline/array';
import { createCublas } from '@warpline/cublas';
import { compile, createContext, listDevices } from '@warpline/cuda';
import { createCudnn, defineGraph, describeTensor, ops, tensor } from '@warpline/cudnn';
import { defineKernel } from '@warpline/kernel';
import { createDevice, translate } from '@warpline/occa';

const gpu = await createContext();
const stream = gpu.createStream();
const signal = AbortSignal.timeout(60_000);
const n = 4096;
const data = Float32Array.from({ length: n }, Math.random);
const x = gpu.from(data);
const y = gpu.zeros('f32', n);
