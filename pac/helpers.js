// The functions that a PAC file may call, in the ECMAScript 5 that Duktape reads.
// evaluate.c supplies lookUp and ownAddress.

function alert() {}

function myIpAddress() {
  return ownAddress;
}

function dnsResolve(host) {
  return /^\d+(\.\d+){3}$/.test(host) ? host : lookUp(host);
}

function isResolvable(host) {
  return dnsResolve(host) !== null;
}

function convert_addr(address) {
  return address.split(".").reduce(function (number, part) {
    return (number << 8) | part;
  }, 0);
}

function isInNet(host, network, mask) {
  var address = host ? dnsResolve(host) : null;
  return address !== null && ((convert_addr(address) ^ convert_addr(network)) & convert_addr(mask)) === 0;
}

function dnsDomainLevels(host) {
  return host.split(".").length - 1;
}

function isPlainHostName(host) {
  return !/[.:]/.test(host);
}

function dnsDomainIs(host, domain) {
  return host.substring(host.length - domain.length) === domain;
}

function localHostOrDomainIs(host, whole) {
  return host === whole || whole.indexOf(host + ".") === 0;
}

function shExpMatch(text, pattern) {
  var escaped = pattern.replace(/[\\^$.+(){}|]/g, "\\$&");
  return new RegExp("^" + escaped.replace(/\*/g, ".*").replace(/\?/g, ".") + "$").test(text);
}

// The three ranges share a form: some fields of the time, then optionally as many for the end, then optionally "GMT".
function readRange(given) {
  var words = Array.prototype.slice.call(given);
  var now = new Date();
  var isUtc = words[words.length - 1] === "GMT" && words.pop();
  return {
    words: words,
    get: function (field) {
      return now[(isUtc ? "getUTC" : "get") + field]();
    },
  };
}

// A range may wrap round, as from Friday to Monday.
function isBetween(first, now, last) {
  return first <= last ? first <= now && now <= last : first <= now || now <= last;
}

function weekdayRange() {
  var range = readRange(arguments);
  var days = range.words.map(function (word) {
    return ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].indexOf(word);
  });
  return days.indexOf(-1) < 0 && isBetween(days[0], range.get("Day"), days[days.length - 1]);
}

function timeRange() {
  var range = readRange(arguments);
  var count = Math.ceil(range.words.length / 2);
  function weigh(fields) {
    return fields.slice(0, count).reduce(function (sum, field) {
      return sum * 60 + Number(field);
    }, 0);
  }
  var now = ["Hours", "Minutes", "Seconds"].map(range.get);
  return isBetween(weigh(range.words), weigh(now), weigh(range.words.slice(-count)));
}

function dateRange() {
  var range = readRange(arguments);
  var fields = range.words.map(function (word) {
    var month = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(" ").indexOf(word);
    if (month >= 0) return { name: "Month", value: month, weight: 32 };
    return word > 31
      ? { name: "FullYear", value: word, weight: 512 }
      : { name: "Date", value: word, weight: 1 };
  });
  var half = fields.length / 2;
  var count = fields.length % 2 === 0 && fields[0].name === fields[half].name ? half : fields.length;
  function weigh(some, isNow) {
    return some.reduce(function (sum, field) {
      return sum + field.weight * (isNow ? range.get(field.name) : field.value);
    }, 0);
  }
  var first = fields.slice(0, count);
  return isBetween(weigh(first), weigh(first, true), weigh(fields.slice(-count)));
}
