test_that("validation has five folds, as in the shell and Python", {
  expect_equal(gdag_validate(gdag(y ~ x + (1 | g), grouped()), ~g)$folds, 5)
})
