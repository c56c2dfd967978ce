const np = await createArrays();
const x = np.asarray(Float32Array.of(1, 2, 3, 4, 5, 6), { shape: [2, 3] });
