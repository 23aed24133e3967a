library(gdag)
testthat::test_check("gdag")
