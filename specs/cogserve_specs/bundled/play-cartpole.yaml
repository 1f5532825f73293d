# For `cogserve record`: ten practice episodes and one test, as in Gupta et al.
name: Balance the pole
task: {kind: cartpole}
