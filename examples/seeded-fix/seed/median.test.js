const assert = require('node:assert');
const { test } = require('node:test');
const { median } = require('./median');

test('an even count gives the mean of the middle two', () => {
  assert.equal(median([4, 1, 3, 2]), 2.5);
});

test('numbers can have several digits', () => {
  assert.equal(median([10, 9, 100]), 10);
});
