// Package e2e tests Brisk as whole processes: single servers, clusters, kills, the pages in a browser, Spark, and the
// data that released versions have stored.
package e2e
