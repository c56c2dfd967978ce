const zeros = (...shape: number[]) =>
  tensor(
    gpu.zeros(
      'f32',
      shape.reduce((length, size) => length * size),
    ),
    shape,
  );
const [x, weights] = [zeros(2, 8, 16, 16), zeros(4, 8, 3, 3)];
const probabilities = zeros(2, 4, 8, 8);
const [a, b] = [zeros(2, 32, 64), zeros(2, 32, 64)];
