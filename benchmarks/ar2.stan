data {
  int<lower=3> T;
  vector[T] y;
}
transformed data {
  matrix[T - 2, 2] lags = append_col(y[2:(T - 1)], y[1:(T - 2)]);
  vector[T - 2] response = y[3:T];
}
parameters {
  real intercept;
  vector[2] phi;
  real<lower=0> sigma;
}
model {
  intercept ~ normal(0, 1);
  phi ~ normal(0, 1);
  sigma ~ normal(0, 1);
  response ~ normal_id_glm(lags, intercept, phi, sigma);
}
generated quantities {
  real v = square(sigma);
}
