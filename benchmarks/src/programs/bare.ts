// Usage: bare <text>. Prints it, which is the least that a Node program with a result must do.
console.log(process.argv[2]);

export {};
