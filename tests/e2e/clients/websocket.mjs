// Sends each word on a WebSocket, only once the last has been answered. Prints the answers and the close code.
const [url, ...words] = process.argv.slice(2);
const socket = new WebSocket(url, { headers: { authorization: `Bearer ${process.env.API_KEY}` } });
const next = () => (words.length ? socket.send(words.shift()) : socket.close(1000));
socket.onopen = next;
socket.onmessage = ({ data }) => {
  console.log(data);
  next();
};
socket.onclose = ({ code }) => console.log(code);
