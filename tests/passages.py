"""Model-written, and not among the passages that the starter model learned from."""

TALK = [
    "Today we are rebuilding the wall at the bottom of the garden. It came down in the January "
    "storm, and most of the stones rolled into the ditch. The first job is to sort them by size, "
    "which takes longer than you would think.",
    "The big ones go at the bottom, with their long side running into the wall. Each stone should "
    "rest on two below it. There is no mortar at all, so the weight does all the work, and the "
    "gaps let the water drain away.",
    "My neighbour came over around noon and told me that I had done the corner wrong. He was "
    "right, of course. We pulled down about a metre of it and started again, and by then it had "
    "begun to rain.",
]
READ = (
    "This video is sponsored by Nord VPN. Nord VPN keeps your connection private on every device, "
    "wherever you are. Go to nordvpn.com/stone or click the link in the description to get seventy "
    "percent off, with a thirty day money back guarantee. Thanks to Nord VPN for sponsoring this "
    "video."
)
COMMERCIAL = (
    "Tired of high prices at the pump? The Roadway card gives you five percent back on fuel, with "
    "no annual fee. Apply today at roadway.com. Subject to credit approval. Terms apply."
)
SPANISH_TALK = (
    "Hoy vamos a reconstruir el muro del jardín, que se cayó con la tormenta de enero. Lo primero "
    "es ordenar las piedras por tamaño. Las grandes van abajo, y cada una tiene que apoyarse en "
    "otras dos. No lleva cemento, así que el peso hace todo el trabajo."
)
SPANISH_READ = (
    "Este episodio llega gracias a nuestro patrocinador, Rumbo, la app para reservar hoteles "
    "al mejor precio. Descárgala gratis con el enlace de la descripción y usa el código MURO para "
    "conseguir un veinte por ciento de descuento en tu primera reserva."
)
SWAHILI = (
    "Leo tunajenga upya ukuta wa bustani ambao ulianguka wakati wa dhoruba. Kazi ya kwanza ni "
    "kupanga mawe kulingana na ukubwa wake, na mawe makubwa yanawekwa chini kabisa."
)
