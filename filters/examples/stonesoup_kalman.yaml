# Stone Soup components in its own YAML, for a state of x and vx.
#
#   trackeval run example5 --filter kf-move --filter filters/examples/stonesoup_kalman.yaml

predictor: !stonesoup.predictor.kalman.KalmanPredictor
  - transition_model: !stonesoup.models.transition.linear.ConstantVelocity
      - noise_diff_coeff: 1.0

# Without a measurement model it uses the scenario's sensor, at each N too, and so gets a beta.
updater: !stonesoup.updater.kalman.KalmanUpdater
  - measurement_model: null
