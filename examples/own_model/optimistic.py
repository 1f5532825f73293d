from cogserve import Model, Parameter, Tracked


class OptimisticLearner(Model):
    """Q-learning that takes good news and bad news at different rates."""

    gain_rate = Parameter(0, 1)
    loss_rate = Parameter(0, 1)
    inverse_temperature = Parameter(0, 50)
    value = Tracked("option")
    error = Tracked()

    def prefer(self, trial, option):
        return self.inverse_temperature * self.value[option]

    def learn(self, trial):
        self.error = trial.reward - self.value[trial.choice]
        rate = self.gain_rate if self.error > 0 else self.loss_rate
        self.value[trial.choice] += rate * self.error
