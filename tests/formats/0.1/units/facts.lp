concept("1:input/0 fangs").
concept("1:input/1 snow").
concept("1:input/2 état \"x\"").
concept("1:input/3 snow or not fangs").
concept("1:input/4 snow or not fangs").
concept("1:input/5 fangs or état \"x\" or not snow").
layer("1:input/0 fangs","1:input").
readable("1:input/0 fangs").
unused("1:input/0 fangs").
unit("1:input/0 fangs",0).
verdict("1:input/0 fangs","detector").
formula("1:input/0 fangs","fangs").
mentions("1:input/0 fangs","fangs").
detects("1:input/0 fangs","fangs").
iou("1:input/0 fangs",100).
rotated_iou("1:input/0 fangs",100).
selectivity("1:input/0 fangs",42).
hurts("1:input/0 fangs","wolf",3).
layer("1:input/1 snow","1:input").
readable("1:input/1 snow").
used("1:input/1 snow").
unit("1:input/1 snow",1).
verdict("1:input/1 snow","detector").
formula("1:input/1 snow","snow").
mentions("1:input/1 snow","snow").
detects("1:input/1 snow","snow").
iou("1:input/1 snow",92).
rotated_iou("1:input/1 snow",100).
selectivity("1:input/1 snow",71).
hurts("1:input/1 snow","wolf",20).
layer("1:input/2 état \"x\"","1:input").
readable("1:input/2 état \"x\"").
unused("1:input/2 état \"x\"").
unit("1:input/2 état \"x\"",2).
verdict("1:input/2 état \"x\"","detector").
formula("1:input/2 état \"x\"","état \"x\"").
mentions("1:input/2 état \"x\"","état \"x\"").
detects("1:input/2 état \"x\"","état \"x\"").
iou("1:input/2 état \"x\"",88).
rotated_iou("1:input/2 état \"x\"",100).
selectivity("1:input/2 état \"x\"",6).
layer("1:input/3 snow or not fangs","1:input").
readable("1:input/3 snow or not fangs").
unused("1:input/3 snow or not fangs").
unit("1:input/3 snow or not fangs",3).
verdict("1:input/3 snow or not fangs","detector").
formula("1:input/3 snow or not fangs","snow or not fangs").
mentions("1:input/3 snow or not fangs","fangs").
excludes("1:input/3 snow or not fangs","fangs").
mentions("1:input/3 snow or not fangs","snow").
detects("1:input/3 snow or not fangs","snow").
iou("1:input/3 snow or not fangs",51).
rotated_iou("1:input/3 snow or not fangs",100).
selectivity("1:input/3 snow or not fangs",2).
layer("1:input/4 snow or not fangs","1:input").
readable("1:input/4 snow or not fangs").
unused("1:input/4 snow or not fangs").
unit("1:input/4 snow or not fangs",4).
verdict("1:input/4 snow or not fangs","detector").
formula("1:input/4 snow or not fangs","snow or not fangs").
mentions("1:input/4 snow or not fangs","fangs").
excludes("1:input/4 snow or not fangs","fangs").
mentions("1:input/4 snow or not fangs","snow").
detects("1:input/4 snow or not fangs","snow").
iou("1:input/4 snow or not fangs",53).
rotated_iou("1:input/4 snow or not fangs",100).
selectivity("1:input/4 snow or not fangs",1).
layer("1:input/5 fangs or état \"x\" or not snow","1:input").
readable("1:input/5 fangs or état \"x\" or not snow").
unused("1:input/5 fangs or état \"x\" or not snow").
unit("1:input/5 fangs or état \"x\" or not snow",5).
verdict("1:input/5 fangs or état \"x\" or not snow","detector").
formula("1:input/5 fangs or état \"x\" or not snow","fangs or état \"x\" or not snow").
mentions("1:input/5 fangs or état \"x\" or not snow","fangs").
detects("1:input/5 fangs or état \"x\" or not snow","fangs").
mentions("1:input/5 fangs or état \"x\" or not snow","snow").
excludes("1:input/5 fangs or état \"x\" or not snow","snow").
mentions("1:input/5 fangs or état \"x\" or not snow","état \"x\"").
detects("1:input/5 fangs or état \"x\" or not snow","état \"x\"").
iou("1:input/5 fangs or état \"x\" or not snow",50).
rotated_iou("1:input/5 fangs or état \"x\" or not snow",100).
selectivity("1:input/5 fangs or état \"x\" or not snow",4).
sample("0").
predicted("0","dog").
holds("0","1:input/2 état \"x\"").
holds("0","1:input/3 snow or not fangs").
holds("0","1:input/4 snow or not fangs").
holds("0","1:input/5 fangs or état \"x\" or not snow").
sample("1").
predicted("1","wolf").
holds("1","1:input/0 fangs").
holds("1","1:input/1 snow").
holds("1","1:input/3 snow or not fangs").
holds("1","1:input/4 snow or not fangs").
holds("1","1:input/5 fangs or état \"x\" or not snow").
sample("2").
predicted("2","dog").
sample("3").
predicted("3","wolf").
holds("3","1:input/0 fangs").
holds("3","1:input/1 snow").
holds("3","1:input/2 état \"x\"").
holds("3","1:input/3 snow or not fangs").
holds("3","1:input/4 snow or not fangs").
sample("4").
predicted("4","dog").
holds("4","1:input/3 snow or not fangs").
holds("4","1:input/5 fangs or état \"x\" or not snow").
sample("5").
predicted("5","dog").
holds("5","1:input/0 fangs").
holds("5","1:input/4 snow or not fangs").
holds("5","1:input/5 fangs or état \"x\" or not snow").
sample("6").
predicted("6","dog").
holds("6","1:input/5 fangs or état \"x\" or not snow").
sample("7").
predicted("7","wolf").
holds("7","1:input/0 fangs").
holds("7","1:input/1 snow").
holds("7","1:input/4 snow or not fangs").
holds("7","1:input/5 fangs or état \"x\" or not snow").
sample("8").
predicted("8","dog").
holds("8","1:input/2 état \"x\"").
sample("9").
predicted("9","dog").
holds("9","1:input/0 fangs").
holds("9","1:input/2 état \"x\"").
holds("9","1:input/3 snow or not fangs").
holds("9","1:input/4 snow or not fangs").
holds("9","1:input/5 fangs or état \"x\" or not snow").
sample("10").
predicted("10","dog").
holds("10","1:input/2 état \"x\"").
holds("10","1:input/3 snow or not fangs").
holds("10","1:input/4 snow or not fangs").
sample("11").
predicted("11","wolf").
holds("11","1:input/0 fangs").
holds("11","1:input/1 snow").
holds("11","1:input/2 état \"x\"").
holds("11","1:input/5 fangs or état \"x\" or not snow").
sample("12").
predicted("12","wolf").
holds("12","1:input/1 snow").
holds("12","1:input/4 snow or not fangs").
holds("12","1:input/5 fangs or état \"x\" or not snow").
sample("13").
predicted("13","wolf").
holds("13","1:input/0 fangs").
holds("13","1:input/1 snow").
holds("13","1:input/4 snow or not fangs").
holds("13","1:input/5 fangs or état \"x\" or not snow").
sample("14").
predicted("14","dog").
holds("14","1:input/2 état \"x\"").
holds("14","1:input/4 snow or not fangs").
sample("15").
predicted("15","wolf").
holds("15","1:input/0 fangs").
holds("15","1:input/1 snow").
holds("15","1:input/2 état \"x\"").
holds("15","1:input/3 snow or not fangs").
holds("15","1:input/5 fangs or état \"x\" or not snow").
sample("16").
predicted("16","wolf").
holds("16","1:input/1 snow").
holds("16","1:input/4 snow or not fangs").
sample("17").
predicted("17","wolf").
holds("17","1:input/0 fangs").
holds("17","1:input/1 snow").
holds("17","1:input/2 état \"x\"").
holds("17","1:input/3 snow or not fangs").
sample("18").
predicted("18","dog").
holds("18","1:input/5 fangs or état \"x\" or not snow").
sample("19").
predicted("19","wolf").
holds("19","1:input/0 fangs").
holds("19","1:input/1 snow").
holds("19","1:input/3 snow or not fangs").
holds("19","1:input/5 fangs or état \"x\" or not snow").
sample("20").
predicted("20","dog").
holds("20","1:input/4 snow or not fangs").
sample("21").
predicted("21","wolf").
holds("21","1:input/0 fangs").
holds("21","1:input/1 snow").
holds("21","1:input/2 état \"x\"").
holds("21","1:input/3 snow or not fangs").
sample("22").
predicted("22","dog").
holds("22","1:input/3 snow or not fangs").
holds("22","1:input/4 snow or not fangs").
holds("22","1:input/5 fangs or état \"x\" or not snow").
sample("23").
predicted("23","wolf").
holds("23","1:input/0 fangs").
holds("23","1:input/1 snow").
holds("23","1:input/2 état \"x\"").
holds("23","1:input/3 snow or not fangs").
sample("24").
predicted("24","dog").
holds("24","1:input/2 état \"x\"").
holds("24","1:input/4 snow or not fangs").
holds("24","1:input/5 fangs or état \"x\" or not snow").
sample("25").
predicted("25","wolf").
holds("25","1:input/0 fangs").
holds("25","1:input/1 snow").
holds("25","1:input/2 état \"x\"").
holds("25","1:input/3 snow or not fangs").
sample("26").
predicted("26","dog").
holds("26","1:input/1 snow").
holds("26","1:input/3 snow or not fangs").
sample("27").
predicted("27","dog").
holds("27","1:input/0 fangs").
holds("27","1:input/2 état \"x\"").
holds("27","1:input/3 snow or not fangs").
holds("27","1:input/4 snow or not fangs").
holds("27","1:input/5 fangs or état \"x\" or not snow").
sample("28").
predicted("28","dog").
holds("28","1:input/2 état \"x\"").
holds("28","1:input/3 snow or not fangs").
sample("29").
predicted("29","wolf").
holds("29","1:input/0 fangs").
holds("29","1:input/1 snow").
holds("29","1:input/2 état \"x\"").
holds("29","1:input/4 snow or not fangs").
holds("29","1:input/5 fangs or état \"x\" or not snow").
sample("30").
predicted("30","dog").
holds("30","1:input/2 état \"x\"").
holds("30","1:input/3 snow or not fangs").
holds("30","1:input/4 snow or not fangs").
sample("31").
predicted("31","wolf").
holds("31","1:input/0 fangs").
holds("31","1:input/1 snow").
holds("31","1:input/3 snow or not fangs").
holds("31","1:input/5 fangs or état \"x\" or not snow").
sample("32").
predicted("32","dog").
holds("32","1:input/2 état \"x\"").
holds("32","1:input/3 snow or not fangs").
holds("32","1:input/5 fangs or état \"x\" or not snow").
sample("33").
predicted("33","wolf").
holds("33","1:input/0 fangs").
holds("33","1:input/1 snow").
holds("33","1:input/3 snow or not fangs").
holds("33","1:input/4 snow or not fangs").
sample("34").
predicted("34","dog").
holds("34","1:input/3 snow or not fangs").
holds("34","1:input/4 snow or not fangs").
holds("34","1:input/5 fangs or état \"x\" or not snow").
sample("35").
predicted("35","wolf").
holds("35","1:input/0 fangs").
holds("35","1:input/1 snow").
holds("35","1:input/3 snow or not fangs").
holds("35","1:input/4 snow or not fangs").
sample("36").
predicted("36","dog").
holds("36","1:input/3 snow or not fangs").
sample("37").
predicted("37","dog").
holds("37","1:input/0 fangs").
holds("37","1:input/2 état \"x\"").
holds("37","1:input/5 fangs or état \"x\" or not snow").
sample("38").
predicted("38","wolf").
holds("38","1:input/1 snow").
holds("38","1:input/3 snow or not fangs").
sample("39").
predicted("39","wolf").
holds("39","1:input/0 fangs").
holds("39","1:input/1 snow").
holds("39","1:input/4 snow or not fangs").
holds("39","1:input/5 fangs or état \"x\" or not snow").
sample("40").
predicted("40","dog").
sample("41").
predicted("41","wolf").
holds("41","1:input/0 fangs").
holds("41","1:input/1 snow").
holds("41","1:input/3 snow or not fangs").
holds("41","1:input/4 snow or not fangs").
holds("41","1:input/5 fangs or état \"x\" or not snow").
sample("42").
predicted("42","dog").
holds("42","1:input/5 fangs or état \"x\" or not snow").
sample("43").
predicted("43","wolf").
holds("43","1:input/0 fangs").
holds("43","1:input/1 snow").
holds("43","1:input/2 état \"x\"").
sample("44").
predicted("44","dog").
sample("45").
predicted("45","dog").
holds("45","1:input/0 fangs").
sample("46").
predicted("46","dog").
holds("46","1:input/2 état \"x\"").
holds("46","1:input/4 snow or not fangs").
holds("46","1:input/5 fangs or état \"x\" or not snow").
sample("47").
predicted("47","wolf").
holds("47","1:input/0 fangs").
holds("47","1:input/1 snow").
holds("47","1:input/2 état \"x\"").
holds("47","1:input/3 snow or not fangs").
holds("47","1:input/4 snow or not fangs").
holds("47","1:input/5 fangs or état \"x\" or not snow").
sample("48").
predicted("48","dog").
holds("48","1:input/3 snow or not fangs").
holds("48","1:input/4 snow or not fangs").
sample("49").
predicted("49","wolf").
holds("49","1:input/0 fangs").
holds("49","1:input/1 snow").
holds("49","1:input/2 état \"x\"").
holds("49","1:input/5 fangs or état \"x\" or not snow").
sample("50").
predicted("50","dog").
holds("50","1:input/2 état \"x\"").
holds("50","1:input/3 snow or not fangs").
sample("51").
predicted("51","wolf").
holds("51","1:input/0 fangs").
holds("51","1:input/1 snow").
holds("51","1:input/2 état \"x\"").
holds("51","1:input/3 snow or not fangs").
sample("52").
predicted("52","wolf").
holds("52","1:input/1 snow").
holds("52","1:input/2 état \"x\"").
holds("52","1:input/4 snow or not fangs").
sample("53").
predicted("53","wolf").
holds("53","1:input/0 fangs").
holds("53","1:input/1 snow").
holds("53","1:input/2 état \"x\"").
holds("53","1:input/3 snow or not fangs").
holds("53","1:input/5 fangs or état \"x\" or not snow").
sample("54").
predicted("54","dog").
holds("54","1:input/2 état \"x\"").
holds("54","1:input/5 fangs or état \"x\" or not snow").
sample("55").
predicted("55","wolf").
holds("55","1:input/0 fangs").
holds("55","1:input/1 snow").
holds("55","1:input/3 snow or not fangs").
sample("56").
predicted("56","dog").
holds("56","1:input/2 état \"x\"").
holds("56","1:input/3 snow or not fangs").
holds("56","1:input/4 snow or not fangs").
holds("56","1:input/5 fangs or état \"x\" or not snow").
sample("57").
predicted("57","wolf").
holds("57","1:input/0 fangs").
holds("57","1:input/1 snow").
holds("57","1:input/4 snow or not fangs").
sample("58").
predicted("58","dog").
sample("59").
predicted("59","wolf").
holds("59","1:input/0 fangs").
holds("59","1:input/1 snow").
holds("59","1:input/3 snow or not fangs").
holds("59","1:input/4 snow or not fangs").
sample("60").
predicted("60","dog").
holds("60","1:input/3 snow or not fangs").
holds("60","1:input/4 snow or not fangs").
holds("60","1:input/5 fangs or état \"x\" or not snow").
sample("61").
predicted("61","wolf").
holds("61","1:input/0 fangs").
holds("61","1:input/1 snow").
holds("61","1:input/3 snow or not fangs").
holds("61","1:input/5 fangs or état \"x\" or not snow").
sample("62").
predicted("62","dog").
holds("62","1:input/2 état \"x\"").
holds("62","1:input/3 snow or not fangs").
holds("62","1:input/4 snow or not fangs").
holds("62","1:input/5 fangs or état \"x\" or not snow").
sample("63").
predicted("63","wolf").
holds("63","1:input/0 fangs").
holds("63","1:input/1 snow").
holds("63","1:input/4 snow or not fangs").
holds("63","1:input/5 fangs or état \"x\" or not snow").
sample("64").
predicted("64","dog").
holds("64","1:input/3 snow or not fangs").
holds("64","1:input/4 snow or not fangs").
holds("64","1:input/5 fangs or état \"x\" or not snow").
sample("65").
predicted("65","wolf").
holds("65","1:input/0 fangs").
holds("65","1:input/1 snow").
holds("65","1:input/3 snow or not fangs").
holds("65","1:input/4 snow or not fangs").
holds("65","1:input/5 fangs or état \"x\" or not snow").
sample("66").
predicted("66","dog").
sample("67").
predicted("67","dog").
holds("67","1:input/0 fangs").
sample("68").
predicted("68","dog").
holds("68","1:input/3 snow or not fangs").
holds("68","1:input/5 fangs or état \"x\" or not snow").
sample("69").
predicted("69","wolf").
holds("69","1:input/0 fangs").
holds("69","1:input/1 snow").
holds("69","1:input/2 état \"x\"").
holds("69","1:input/4 snow or not fangs").
holds("69","1:input/5 fangs or état \"x\" or not snow").
sample("70").
predicted("70","dog").
holds("70","1:input/2 état \"x\"").
sample("71").
predicted("71","dog").
holds("71","1:input/0 fangs").
holds("71","1:input/2 état \"x\"").
holds("71","1:input/3 snow or not fangs").
holds("71","1:input/5 fangs or état \"x\" or not snow").
sample("72").
predicted("72","dog").
holds("72","1:input/5 fangs or état \"x\" or not snow").
sample("73").
predicted("73","dog").
holds("73","1:input/0 fangs").
holds("73","1:input/2 état \"x\"").
holds("73","1:input/5 fangs or état \"x\" or not snow").
sample("74").
predicted("74","dog").
holds("74","1:input/3 snow or not fangs").
holds("74","1:input/5 fangs or état \"x\" or not snow").
sample("75").
predicted("75","wolf").
holds("75","1:input/0 fangs").
holds("75","1:input/1 snow").
holds("75","1:input/2 état \"x\"").
holds("75","1:input/3 snow or not fangs").
holds("75","1:input/4 snow or not fangs").
sample("76").
predicted("76","dog").
sample("77").
predicted("77","wolf").
holds("77","1:input/0 fangs").
holds("77","1:input/2 état \"x\"").
sample("78").
predicted("78","wolf").
holds("78","1:input/1 snow").
holds("78","1:input/2 état \"x\"").
holds("78","1:input/4 snow or not fangs").
holds("78","1:input/5 fangs or état \"x\" or not snow").
sample("79").
predicted("79","wolf").
holds("79","1:input/0 fangs").
holds("79","1:input/1 snow").
holds("79","1:input/3 snow or not fangs").
sample("80").
predicted("80","dog").
holds("80","1:input/5 fangs or état \"x\" or not snow").
sample("81").
predicted("81","wolf").
holds("81","1:input/0 fangs").
holds("81","1:input/1 snow").
holds("81","1:input/2 état \"x\"").
holds("81","1:input/3 snow or not fangs").
sample("82").
predicted("82","dog").
holds("82","1:input/3 snow or not fangs").
holds("82","1:input/4 snow or not fangs").
sample("83").
predicted("83","wolf").
holds("83","1:input/0 fangs").
holds("83","1:input/1 snow").
holds("83","1:input/2 état \"x\"").
sample("84").
predicted("84","dog").
holds("84","1:input/3 snow or not fangs").
holds("84","1:input/4 snow or not fangs").
holds("84","1:input/5 fangs or état \"x\" or not snow").
sample("85").
predicted("85","wolf").
holds("85","1:input/0 fangs").
holds("85","1:input/1 snow").
holds("85","1:input/2 état \"x\"").
holds("85","1:input/4 snow or not fangs").
sample("86").
predicted("86","dog").
holds("86","1:input/2 état \"x\"").
holds("86","1:input/4 snow or not fangs").
sample("87").
predicted("87","dog").
holds("87","1:input/0 fangs").
holds("87","1:input/3 snow or not fangs").
holds("87","1:input/5 fangs or état \"x\" or not snow").
sample("88").
predicted("88","dog").
holds("88","1:input/2 état \"x\"").
holds("88","1:input/3 snow or not fangs").
holds("88","1:input/4 snow or not fangs").
holds("88","1:input/5 fangs or état \"x\" or not snow").
sample("89").
predicted("89","wolf").
holds("89","1:input/0 fangs").
holds("89","1:input/1 snow").
holds("89","1:input/2 état \"x\"").
holds("89","1:input/3 snow or not fangs").
sample("90").
predicted("90","wolf").
holds("90","1:input/1 snow").
sample("91").
predicted("91","dog").
holds("91","1:input/0 fangs").
holds("91","1:input/2 état \"x\"").
holds("91","1:input/3 snow or not fangs").
holds("91","1:input/5 fangs or état \"x\" or not snow").
sample("92").
predicted("92","dog").
holds("92","1:input/3 snow or not fangs").
sample("93").
predicted("93","dog").
holds("93","1:input/0 fangs").
holds("93","1:input/2 état \"x\"").
holds("93","1:input/5 fangs or état \"x\" or not snow").
sample("94").
predicted("94","wolf").
holds("94","1:input/1 snow").
holds("94","1:input/2 état \"x\"").
holds("94","1:input/3 snow or not fangs").
holds("94","1:input/5 fangs or état \"x\" or not snow").
sample("95").
predicted("95","dog").
holds("95","1:input/0 fangs").
holds("95","1:input/3 snow or not fangs").
sample("96").
predicted("96","dog").
holds("96","1:input/2 état \"x\"").
holds("96","1:input/3 snow or not fangs").
holds("96","1:input/4 snow or not fangs").
holds("96","1:input/5 fangs or état \"x\" or not snow").
sample("97").
predicted("97","dog").
holds("97","1:input/0 fangs").
holds("97","1:input/3 snow or not fangs").
sample("98").
predicted("98","dog").
holds("98","1:input/2 état \"x\"").
holds("98","1:input/3 snow or not fangs").
sample("99").
predicted("99","wolf").
holds("99","1:input/0 fangs").
holds("99","1:input/1 snow").
holds("99","1:input/4 snow or not fangs").
sample("100").
predicted("100","dog").
holds("100","1:input/2 état \"x\"").
holds("100","1:input/3 snow or not fangs").
holds("100","1:input/5 fangs or état \"x\" or not snow").
sample("101").
predicted("101","wolf").
holds("101","1:input/0 fangs").
holds("101","1:input/1 snow").
holds("101","1:input/2 état \"x\"").
holds("101","1:input/4 snow or not fangs").
sample("102").
predicted("102","dog").
holds("102","1:input/3 snow or not fangs").
holds("102","1:input/4 snow or not fangs").
holds("102","1:input/5 fangs or état \"x\" or not snow").
sample("103").
predicted("103","dog").
holds("103","1:input/0 fangs").
holds("103","1:input/2 état \"x\"").
holds("103","1:input/3 snow or not fangs").
holds("103","1:input/4 snow or not fangs").
holds("103","1:input/5 fangs or état \"x\" or not snow").
sample("104").
predicted("104","dog").
holds("104","1:input/3 snow or not fangs").
holds("104","1:input/4 snow or not fangs").
sample("105").
predicted("105","wolf").
holds("105","1:input/0 fangs").
holds("105","1:input/1 snow").
holds("105","1:input/2 état \"x\"").
holds("105","1:input/3 snow or not fangs").
holds("105","1:input/4 snow or not fangs").
holds("105","1:input/5 fangs or état \"x\" or not snow").
sample("106").
predicted("106","dog").
holds("106","1:input/2 état \"x\"").
holds("106","1:input/3 snow or not fangs").
holds("106","1:input/4 snow or not fangs").
holds("106","1:input/5 fangs or état \"x\" or not snow").
sample("107").
predicted("107","dog").
holds("107","1:input/0 fangs").
holds("107","1:input/5 fangs or état \"x\" or not snow").
sample("108").
predicted("108","dog").
holds("108","1:input/2 état \"x\"").
holds("108","1:input/3 snow or not fangs").
holds("108","1:input/4 snow or not fangs").
holds("108","1:input/5 fangs or état \"x\" or not snow").
sample("109").
predicted("109","wolf").
holds("109","1:input/0 fangs").
holds("109","1:input/1 snow").
holds("109","1:input/3 snow or not fangs").
holds("109","1:input/4 snow or not fangs").
holds("109","1:input/5 fangs or état \"x\" or not snow").
sample("110").
predicted("110","dog").
holds("110","1:input/3 snow or not fangs").
holds("110","1:input/5 fangs or état \"x\" or not snow").
sample("111").
predicted("111","wolf").
holds("111","1:input/0 fangs").
holds("111","1:input/1 snow").
holds("111","1:input/2 état \"x\"").
sample("112").
predicted("112","dog").
sample("113").
predicted("113","wolf").
holds("113","1:input/0 fangs").
holds("113","1:input/1 snow").
holds("113","1:input/3 snow or not fangs").
sample("114").
predicted("114","dog").
holds("114","1:input/2 état \"x\"").
holds("114","1:input/4 snow or not fangs").
holds("114","1:input/5 fangs or état \"x\" or not snow").
sample("115").
predicted("115","wolf").
holds("115","1:input/0 fangs").
holds("115","1:input/1 snow").
holds("115","1:input/2 état \"x\"").
holds("115","1:input/3 snow or not fangs").
holds("115","1:input/4 snow or not fangs").
sample("116").
predicted("116","wolf").
holds("116","1:input/1 snow").
holds("116","1:input/3 snow or not fangs").
holds("116","1:input/4 snow or not fangs").
sample("117").
predicted("117","wolf").
holds("117","1:input/0 fangs").
holds("117","1:input/1 snow").
holds("117","1:input/4 snow or not fangs").
holds("117","1:input/5 fangs or état \"x\" or not snow").
sample("118").
predicted("118","dog").
holds("118","1:input/2 état \"x\"").
holds("118","1:input/5 fangs or état \"x\" or not snow").
sample("119").
predicted("119","wolf").
holds("119","1:input/0 fangs").
holds("119","1:input/1 snow").
holds("119","1:input/2 état \"x\"").
holds("119","1:input/3 snow or not fangs").
holds("119","1:input/4 snow or not fangs").
sample("120").
predicted("120","dog").
holds("120","1:input/5 fangs or état \"x\" or not snow").
sample("121").
predicted("121","wolf").
holds("121","1:input/0 fangs").
holds("121","1:input/1 snow").
holds("121","1:input/5 fangs or état \"x\" or not snow").
sample("122").
predicted("122","wolf").
holds("122","1:input/1 snow").
holds("122","1:input/2 état \"x\"").
holds("122","1:input/5 fangs or état \"x\" or not snow").
sample("123").
predicted("123","wolf").
holds("123","1:input/0 fangs").
holds("123","1:input/1 snow").
holds("123","1:input/2 état \"x\"").
holds("123","1:input/4 snow or not fangs").
sample("124").
predicted("124","dog").
holds("124","1:input/2 état \"x\"").
holds("124","1:input/3 snow or not fangs").
holds("124","1:input/4 snow or not fangs").
sample("125").
predicted("125","wolf").
holds("125","1:input/0 fangs").
holds("125","1:input/1 snow").
holds("125","1:input/2 état \"x\"").
holds("125","1:input/4 snow or not fangs").
sample("126").
predicted("126","wolf").
holds("126","1:input/1 snow").
holds("126","1:input/3 snow or not fangs").
holds("126","1:input/5 fangs or état \"x\" or not snow").
sample("127").
predicted("127","wolf").
holds("127","1:input/0 fangs").
holds("127","1:input/2 état \"x\"").
holds("127","1:input/3 snow or not fangs").
holds("127","1:input/4 snow or not fangs").
sample("128").
predicted("128","dog").
holds("128","1:input/5 fangs or état \"x\" or not snow").
sample("129").
predicted("129","wolf").
holds("129","1:input/0 fangs").
holds("129","1:input/1 snow").
holds("129","1:input/2 état \"x\"").
holds("129","1:input/3 snow or not fangs").
holds("129","1:input/4 snow or not fangs").
sample("130").
predicted("130","dog").
holds("130","1:input/2 état \"x\"").
holds("130","1:input/5 fangs or état \"x\" or not snow").
sample("131").
predicted("131","wolf").
holds("131","1:input/0 fangs").
holds("131","1:input/1 snow").
holds("131","1:input/2 état \"x\"").
holds("131","1:input/5 fangs or état \"x\" or not snow").
sample("132").
predicted("132","dog").
holds("132","1:input/2 état \"x\"").
holds("132","1:input/5 fangs or état \"x\" or not snow").
sample("133").
predicted("133","wolf").
holds("133","1:input/0 fangs").
holds("133","1:input/1 snow").
holds("133","1:input/3 snow or not fangs").
sample("134").
predicted("134","dog").
holds("134","1:input/5 fangs or état \"x\" or not snow").
sample("135").
predicted("135","wolf").
holds("135","1:input/0 fangs").
holds("135","1:input/1 snow").
holds("135","1:input/4 snow or not fangs").
sample("136").
predicted("136","dog").
holds("136","1:input/2 état \"x\"").
holds("136","1:input/3 snow or not fangs").
holds("136","1:input/4 snow or not fangs").
holds("136","1:input/5 fangs or état \"x\" or not snow").
sample("137").
predicted("137","wolf").
holds("137","1:input/0 fangs").
holds("137","1:input/1 snow").
holds("137","1:input/2 état \"x\"").
holds("137","1:input/4 snow or not fangs").
holds("137","1:input/5 fangs or état \"x\" or not snow").
sample("138").
predicted("138","wolf").
holds("138","1:input/1 snow").
sample("139").
predicted("139","wolf").
holds("139","1:input/0 fangs").
holds("139","1:input/1 snow").
holds("139","1:input/2 état \"x\"").
holds("139","1:input/3 snow or not fangs").
holds("139","1:input/4 snow or not fangs").
holds("139","1:input/5 fangs or état \"x\" or not snow").
sample("140").
predicted("140","dog").
holds("140","1:input/2 état \"x\"").
sample("141").
predicted("141","wolf").
holds("141","1:input/0 fangs").
holds("141","1:input/1 snow").
holds("141","1:input/2 état \"x\"").
holds("141","1:input/3 snow or not fangs").
holds("141","1:input/4 snow or not fangs").
holds("141","1:input/5 fangs or état \"x\" or not snow").
sample("142").
predicted("142","dog").
holds("142","1:input/4 snow or not fangs").
sample("143").
predicted("143","wolf").
holds("143","1:input/0 fangs").
holds("143","1:input/1 snow").
holds("143","1:input/2 état \"x\"").
holds("143","1:input/4 snow or not fangs").
holds("143","1:input/5 fangs or état \"x\" or not snow").
sample("144").
predicted("144","dog").
holds("144","1:input/4 snow or not fangs").
sample("145").
predicted("145","dog").
holds("145","1:input/0 fangs").
holds("145","1:input/3 snow or not fangs").
holds("145","1:input/4 snow or not fangs").
holds("145","1:input/5 fangs or état \"x\" or not snow").
sample("146").
predicted("146","dog").
holds("146","1:input/2 état \"x\"").
holds("146","1:input/3 snow or not fangs").
holds("146","1:input/5 fangs or état \"x\" or not snow").
sample("147").
predicted("147","wolf").
holds("147","1:input/0 fangs").
holds("147","1:input/1 snow").
holds("147","1:input/2 état \"x\"").
holds("147","1:input/3 snow or not fangs").
holds("147","1:input/5 fangs or état \"x\" or not snow").
sample("148").
predicted("148","dog").
holds("148","1:input/3 snow or not fangs").
holds("148","1:input/4 snow or not fangs").
sample("149").
predicted("149","wolf").
holds("149","1:input/0 fangs").
holds("149","1:input/1 snow").
holds("149","1:input/3 snow or not fangs").
holds("149","1:input/4 snow or not fangs").
holds("149","1:input/5 fangs or état \"x\" or not snow").
sample("150").
predicted("150","dog").
holds("150","1:input/2 état \"x\"").
holds("150","1:input/4 snow or not fangs").
holds("150","1:input/5 fangs or état \"x\" or not snow").
sample("151").
predicted("151","wolf").
holds("151","1:input/0 fangs").
holds("151","1:input/1 snow").
sample("152").
predicted("152","dog").
holds("152","1:input/5 fangs or état \"x\" or not snow").
sample("153").
predicted("153","wolf").
holds("153","1:input/0 fangs").
holds("153","1:input/1 snow").
holds("153","1:input/3 snow or not fangs").
holds("153","1:input/4 snow or not fangs").
sample("154").
predicted("154","dog").
holds("154","1:input/2 état \"x\"").
holds("154","1:input/4 snow or not fangs").
sample("155").
predicted("155","wolf").
holds("155","1:input/0 fangs").
holds("155","1:input/1 snow").
holds("155","1:input/2 état \"x\"").
holds("155","1:input/3 snow or not fangs").
holds("155","1:input/4 snow or not fangs").
holds("155","1:input/5 fangs or état \"x\" or not snow").
sample("156").
predicted("156","wolf").
holds("156","1:input/1 snow").
holds("156","1:input/4 snow or not fangs").
sample("157").
predicted("157","wolf").
holds("157","1:input/0 fangs").
holds("157","1:input/1 snow").
holds("157","1:input/2 état \"x\"").
holds("157","1:input/3 snow or not fangs").
holds("157","1:input/5 fangs or état \"x\" or not snow").
sample("158").
predicted("158","wolf").
holds("158","1:input/1 snow").
holds("158","1:input/2 état \"x\"").
holds("158","1:input/3 snow or not fangs").
holds("158","1:input/5 fangs or état \"x\" or not snow").
sample("159").
predicted("159","wolf").
holds("159","1:input/0 fangs").
holds("159","1:input/1 snow").
holds("159","1:input/2 état \"x\"").
holds("159","1:input/5 fangs or état \"x\" or not snow").
sample("160").
predicted("160","dog").
holds("160","1:input/2 état \"x\"").
holds("160","1:input/3 snow or not fangs").
holds("160","1:input/4 snow or not fangs").
sample("161").
predicted("161","wolf").
holds("161","1:input/0 fangs").
holds("161","1:input/1 snow").
holds("161","1:input/3 snow or not fangs").
holds("161","1:input/4 snow or not fangs").
holds("161","1:input/5 fangs or état \"x\" or not snow").
sample("162").
predicted("162","dog").
holds("162","1:input/2 état \"x\"").
holds("162","1:input/3 snow or not fangs").
holds("162","1:input/4 snow or not fangs").
holds("162","1:input/5 fangs or état \"x\" or not snow").
sample("163").
predicted("163","dog").
holds("163","1:input/0 fangs").
holds("163","1:input/2 état \"x\"").
holds("163","1:input/4 snow or not fangs").
holds("163","1:input/5 fangs or état \"x\" or not snow").
sample("164").
predicted("164","dog").
holds("164","1:input/2 état \"x\"").
holds("164","1:input/4 snow or not fangs").
sample("165").
predicted("165","wolf").
holds("165","1:input/0 fangs").
holds("165","1:input/1 snow").
holds("165","1:input/2 état \"x\"").
holds("165","1:input/4 snow or not fangs").
sample("166").
predicted("166","dog").
holds("166","1:input/2 état \"x\"").
holds("166","1:input/3 snow or not fangs").
holds("166","1:input/4 snow or not fangs").
holds("166","1:input/5 fangs or état \"x\" or not snow").
sample("167").
predicted("167","dog").
holds("167","1:input/0 fangs").
sample("168").
predicted("168","wolf").
holds("168","1:input/1 snow").
holds("168","1:input/2 état \"x\"").
holds("168","1:input/3 snow or not fangs").
holds("168","1:input/4 snow or not fangs").
sample("169").
predicted("169","wolf").
holds("169","1:input/0 fangs").
holds("169","1:input/1 snow").
holds("169","1:input/5 fangs or état \"x\" or not snow").
sample("170").
predicted("170","dog").
holds("170","1:input/4 snow or not fangs").
sample("171").
predicted("171","dog").
holds("171","1:input/0 fangs").
holds("171","1:input/4 snow or not fangs").
sample("172").
predicted("172","dog").
holds("172","1:input/4 snow or not fangs").
holds("172","1:input/5 fangs or état \"x\" or not snow").
sample("173").
predicted("173","wolf").
holds("173","1:input/0 fangs").
holds("173","1:input/1 snow").
holds("173","1:input/4 snow or not fangs").
holds("173","1:input/5 fangs or état \"x\" or not snow").
sample("174").
predicted("174","wolf").
holds("174","1:input/1 snow").
sample("175").
predicted("175","wolf").
holds("175","1:input/0 fangs").
holds("175","1:input/1 snow").
holds("175","1:input/5 fangs or état \"x\" or not snow").
sample("176").
predicted("176","dog").
holds("176","1:input/3 snow or not fangs").
holds("176","1:input/4 snow or not fangs").
sample("177").
predicted("177","dog").
holds("177","1:input/0 fangs").
holds("177","1:input/2 état \"x\"").
holds("177","1:input/4 snow or not fangs").
holds("177","1:input/5 fangs or état \"x\" or not snow").
sample("178").
predicted("178","wolf").
holds("178","1:input/1 snow").
holds("178","1:input/3 snow or not fangs").
holds("178","1:input/4 snow or not fangs").
holds("178","1:input/5 fangs or état \"x\" or not snow").
sample("179").
predicted("179","wolf").
holds("179","1:input/0 fangs").
holds("179","1:input/1 snow").
holds("179","1:input/2 état \"x\"").
holds("179","1:input/4 snow or not fangs").
holds("179","1:input/5 fangs or état \"x\" or not snow").
sample("180").
predicted("180","wolf").
holds("180","1:input/1 snow").
sample("181").
predicted("181","wolf").
holds("181","1:input/0 fangs").
holds("181","1:input/1 snow").
holds("181","1:input/2 état \"x\"").
holds("181","1:input/4 snow or not fangs").
sample("182").
predicted("182","dog").
holds("182","1:input/3 snow or not fangs").
holds("182","1:input/5 fangs or état \"x\" or not snow").
sample("183").
predicted("183","wolf").
holds("183","1:input/0 fangs").
holds("183","1:input/1 snow").
holds("183","1:input/2 état \"x\"").
holds("183","1:input/3 snow or not fangs").
holds("183","1:input/4 snow or not fangs").
holds("183","1:input/5 fangs or état \"x\" or not snow").
sample("184").
predicted("184","dog").
holds("184","1:input/3 snow or not fangs").
holds("184","1:input/4 snow or not fangs").
holds("184","1:input/5 fangs or état \"x\" or not snow").
sample("185").
predicted("185","wolf").
holds("185","1:input/0 fangs").
holds("185","1:input/1 snow").
holds("185","1:input/3 snow or not fangs").
holds("185","1:input/4 snow or not fangs").
sample("186").
predicted("186","dog").
holds("186","1:input/4 snow or not fangs").
holds("186","1:input/5 fangs or état \"x\" or not snow").
sample("187").
predicted("187","dog").
holds("187","1:input/0 fangs").
holds("187","1:input/3 snow or not fangs").
sample("188").
predicted("188","dog").
holds("188","1:input/2 état \"x\"").
sample("189").
predicted("189","wolf").
holds("189","1:input/0 fangs").
holds("189","1:input/1 snow").
holds("189","1:input/3 snow or not fangs").
holds("189","1:input/4 snow or not fangs").
sample("190").
predicted("190","dog").
holds("190","1:input/2 état \"x\"").
holds("190","1:input/5 fangs or état \"x\" or not snow").
sample("191").
predicted("191","wolf").
holds("191","1:input/0 fangs").
holds("191","1:input/1 snow").
holds("191","1:input/4 snow or not fangs").
sample("192").
predicted("192","dog").
sample("193").
predicted("193","wolf").
holds("193","1:input/0 fangs").
holds("193","1:input/1 snow").
holds("193","1:input/4 snow or not fangs").
holds("193","1:input/5 fangs or état \"x\" or not snow").
sample("194").
predicted("194","wolf").
holds("194","1:input/1 snow").
holds("194","1:input/3 snow or not fangs").
sample("195").
predicted("195","wolf").
holds("195","1:input/0 fangs").
holds("195","1:input/1 snow").
holds("195","1:input/4 snow or not fangs").
sample("196").
predicted("196","dog").
holds("196","1:input/2 état \"x\"").
holds("196","1:input/3 snow or not fangs").
holds("196","1:input/4 snow or not fangs").
sample("197").
predicted("197","wolf").
holds("197","1:input/0 fangs").
holds("197","1:input/1 snow").
holds("197","1:input/2 état \"x\"").
holds("197","1:input/3 snow or not fangs").
sample("198").
predicted("198","wolf").
holds("198","1:input/1 snow").
holds("198","1:input/2 état \"x\"").
sample("199").
predicted("199","wolf").
holds("199","1:input/0 fangs").
holds("199","1:input/1 snow").
sample("200").
predicted("200","dog").
sample("201").
predicted("201","wolf").
holds("201","1:input/0 fangs").
holds("201","1:input/1 snow").
holds("201","1:input/2 état \"x\"").
sample("202").
predicted("202","dog").
holds("202","1:input/4 snow or not fangs").
sample("203").
predicted("203","wolf").
holds("203","1:input/0 fangs").
holds("203","1:input/1 snow").
holds("203","1:input/5 fangs or état \"x\" or not snow").
sample("204").
predicted("204","dog").
sample("205").
predicted("205","wolf").
holds("205","1:input/0 fangs").
holds("205","1:input/1 snow").
holds("205","1:input/3 snow or not fangs").
holds("205","1:input/4 snow or not fangs").
holds("205","1:input/5 fangs or état \"x\" or not snow").
sample("206").
predicted("206","wolf").
holds("206","1:input/1 snow").
holds("206","1:input/2 état \"x\"").
sample("207").
predicted("207","wolf").
holds("207","1:input/0 fangs").
holds("207","1:input/1 snow").
holds("207","1:input/2 état \"x\"").
holds("207","1:input/3 snow or not fangs").
sample("208").
predicted("208","dog").
holds("208","1:input/2 état \"x\"").
holds("208","1:input/3 snow or not fangs").
holds("208","1:input/4 snow or not fangs").
holds("208","1:input/5 fangs or état \"x\" or not snow").
sample("209").
predicted("209","wolf").
holds("209","1:input/0 fangs").
holds("209","1:input/1 snow").
holds("209","1:input/2 état \"x\"").
holds("209","1:input/5 fangs or état \"x\" or not snow").
sample("210").
predicted("210","dog").
sample("211").
predicted("211","wolf").
holds("211","1:input/0 fangs").
holds("211","1:input/1 snow").
holds("211","1:input/3 snow or not fangs").
sample("212").
predicted("212","dog").
holds("212","1:input/4 snow or not fangs").
sample("213").
predicted("213","wolf").
holds("213","1:input/0 fangs").
holds("213","1:input/1 snow").
holds("213","1:input/2 état \"x\"").
holds("213","1:input/4 snow or not fangs").
holds("213","1:input/5 fangs or état \"x\" or not snow").
sample("214").
predicted("214","dog").
holds("214","1:input/2 état \"x\"").
holds("214","1:input/3 snow or not fangs").
holds("214","1:input/4 snow or not fangs").
holds("214","1:input/5 fangs or état \"x\" or not snow").
sample("215").
predicted("215","wolf").
holds("215","1:input/0 fangs").
holds("215","1:input/1 snow").
holds("215","1:input/2 état \"x\"").
holds("215","1:input/4 snow or not fangs").
sample("216").
predicted("216","wolf").
holds("216","1:input/1 snow").
sample("217").
predicted("217","wolf").
holds("217","1:input/0 fangs").
holds("217","1:input/1 snow").
holds("217","1:input/2 état \"x\"").
sample("218").
predicted("218","wolf").
holds("218","1:input/1 snow").
holds("218","1:input/2 état \"x\"").
holds("218","1:input/4 snow or not fangs").
sample("219").
predicted("219","wolf").
holds("219","1:input/0 fangs").
holds("219","1:input/1 snow").
holds("219","1:input/3 snow or not fangs").
sample("220").
predicted("220","dog").
holds("220","1:input/1 snow").
holds("220","1:input/4 snow or not fangs").
sample("221").
predicted("221","wolf").
holds("221","1:input/0 fangs").
holds("221","1:input/1 snow").
holds("221","1:input/2 état \"x\"").
holds("221","1:input/4 snow or not fangs").
sample("222").
predicted("222","dog").
holds("222","1:input/2 état \"x\"").
holds("222","1:input/3 snow or not fangs").
holds("222","1:input/4 snow or not fangs").
sample("223").
predicted("223","wolf").
holds("223","1:input/0 fangs").
holds("223","1:input/2 état \"x\"").
holds("223","1:input/3 snow or not fangs").
holds("223","1:input/5 fangs or état \"x\" or not snow").
sample("224").
predicted("224","wolf").
holds("224","1:input/1 snow").
holds("224","1:input/3 snow or not fangs").
holds("224","1:input/4 snow or not fangs").
holds("224","1:input/5 fangs or état \"x\" or not snow").
sample("225").
predicted("225","wolf").
holds("225","1:input/0 fangs").
holds("225","1:input/1 snow").
holds("225","1:input/3 snow or not fangs").
sample("226").
predicted("226","dog").
holds("226","1:input/2 état \"x\"").
holds("226","1:input/3 snow or not fangs").
holds("226","1:input/5 fangs or état \"x\" or not snow").
sample("227").
predicted("227","wolf").
holds("227","1:input/0 fangs").
holds("227","1:input/1 snow").
holds("227","1:input/2 état \"x\"").
holds("227","1:input/4 snow or not fangs").
holds("227","1:input/5 fangs or état \"x\" or not snow").
sample("228").
predicted("228","dog").
holds("228","1:input/4 snow or not fangs").
sample("229").
predicted("229","wolf").
holds("229","1:input/0 fangs").
holds("229","1:input/1 snow").
holds("229","1:input/3 snow or not fangs").
holds("229","1:input/4 snow or not fangs").
sample("230").
predicted("230","dog").
holds("230","1:input/2 état \"x\"").
holds("230","1:input/5 fangs or état \"x\" or not snow").
sample("231").
predicted("231","wolf").
holds("231","1:input/0 fangs").
holds("231","1:input/1 snow").
holds("231","1:input/2 état \"x\"").
holds("231","1:input/3 snow or not fangs").
sample("232").
predicted("232","dog").
holds("232","1:input/4 snow or not fangs").
holds("232","1:input/5 fangs or état \"x\" or not snow").
sample("233").
predicted("233","wolf").
holds("233","1:input/0 fangs").
holds("233","1:input/1 snow").
holds("233","1:input/2 état \"x\"").
holds("233","1:input/3 snow or not fangs").
holds("233","1:input/5 fangs or état \"x\" or not snow").
sample("234").
predicted("234","dog").
holds("234","1:input/2 état \"x\"").
holds("234","1:input/3 snow or not fangs").
holds("234","1:input/5 fangs or état \"x\" or not snow").
sample("235").
predicted("235","wolf").
holds("235","1:input/0 fangs").
holds("235","1:input/1 snow").
holds("235","1:input/5 fangs or état \"x\" or not snow").
sample("236").
predicted("236","dog").
holds("236","1:input/3 snow or not fangs").
sample("237").
predicted("237","wolf").
holds("237","1:input/0 fangs").
holds("237","1:input/1 snow").
holds("237","1:input/2 état \"x\"").
holds("237","1:input/3 snow or not fangs").
sample("238").
predicted("238","dog").
holds("238","1:input/2 état \"x\"").
sample("239").
predicted("239","dog").
holds("239","1:input/0 fangs").
holds("239","1:input/2 état \"x\"").
holds("239","1:input/3 snow or not fangs").
holds("239","1:input/5 fangs or état \"x\" or not snow").
