"""The trading loop. Times are the exchange's, in milliseconds since 1970; sizes and money are decimals."""
